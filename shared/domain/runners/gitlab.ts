/** The runner executes a job's stages inside containers that only idle, and deletes the pod whatever the result. */

import { HOUR, MINUTE, SECOND } from '../../lib/time.ts';
import type { ScriptEnd } from '../snapshots/facts.ts';
import type { PodSnapshot } from '../snapshots/types.ts';
import type { Ending, PlainDelete, Runner } from './runner.ts';
import { keptAWhile } from './runner.ts';

const URL_KEY = 'job.runner.gitlab.com/url';
const TIMEOUT_KEY = 'job.runner.gitlab.com/timeout';

/** Each stage prints the second when it ends, and newer runners the first when it begins. */
const MARKER = /\{"script": ?"([^"]*)"\}|\{"command_exit_code": ?(\d+)(?:, ?"script": ?"([^"]*)")?\}/g;
/** How a script prints each command before it runs it. */
const ECHO = '\u001b[32;1m$ ';
const stageOf = (path: string) => path.slice(path.search(/[^/\\]*$/));
const isJobsOwn = (stage: string) => /^(step_|build_script|$)/.test(stage);
const followsScript = (stage: string) =>
  /^(after_script|archive_cache|upload_artifacts|cleanup_)/.test(stage);

function readScript(log: string): ScriptEnd | undefined {
  const markers = [...log.matchAll(MARKER)].map(([, begun, code, ended = '']) => ({
    stage: stageOf(begun ?? ended),
    code: code === undefined ? undefined : Number(code),
  }));
  if (markers.length === 0) return log.includes(ECHO) ? 'echoed' : log.trim() ? 'unmarked' : undefined;
  const last = markers.findLast(({ stage }) => !followsScript(stage));
  if (!last) return undefined;
  return last.code === undefined || (last.code === 0 && !isJobsOwn(last.stage)) ? 'unfinished' : last.code;
}

/** The job's clock starts a little before its pod is made. */
function hasTimedOut({ pod, ageMs }: PlainDelete): boolean {
  const [, h = 0, m = 0, s = 0] =
    pod.annotations?.[TIMEOUT_KEY]?.match(/^(?:(\d+)h)?(?:(\d+)m)?(?:(\d+)s)?$/) ?? [];
  const timeout = Number(h) * HOUR + Number(m) * MINUTE + Number(s) * SECOND;
  const early = Math.min(30 * SECOND, Math.max(3 * SECOND, timeout / 50));
  return timeout > 0 && ageMs >= timeout - early && ageMs <= timeout + 2 * MINUTE;
}

function readDelete(removal: PlainDelete): Ending | undefined {
  const { script, foreground } = removal;
  if (script === 0)
    return { work: 'succeeded', summary: 'Its job passed, and GitLab Runner then deleted it.' };
  if (hasTimedOut(removal))
    return {
      work: 'failed',
      kind: 'deadline-exceeded',
      summary: 'Its job ran into its timeout, and GitLab Runner then deleted it.',
      hint: "Raise the job's timeout: in .gitlab-ci.yml, or find what made it slow.",
    };
  // The delete's own signal ends a script so.
  if (script === 143) return undefined;
  if (typeof script === 'number')
    return {
      work: 'failed',
      summary: `Its job's script exited with code ${script}, and GitLab Runner then deleted it.`,
      hint: "The job's page has its log.",
    };
  // Older runners delete in the foreground. Newer ones end a cancelled script first, which then leaves its marker.
  if (foreground && script)
    return {
      work: 'cancelled',
      summary: 'GitLab Runner deleted it before its script had ended, as it does for a cancelled job.',
    };
  return script === 'unfinished'
    ? { work: 'interrupted', summary: "Deleted in the middle of its job's script." }
    : undefined;
}

/** The labels are sanitised, so only the job's address has the project's true path. */
function identify({ labels, annotations }: PodSnapshot) {
  const root = labels['project.runner.gitlab.com/root-namespace'];
  const path = annotations?.[URL_KEY]?.match(/^https?:\/\/[^/]+\/(.+)\/-\/jobs\/\d+$/)?.[1]?.split('/') ?? [];
  // GitLab may be served under a path of its own.
  const parts = path.slice(Math.max(0, path.indexOf(root ?? '')));
  return parts.length > 1 ? { project: parts.join('/'), team: parts[0] } : { team: root };
}

const variableFor = (container: string) =>
  container === 'build'
    ? 'KUBERNETES_'
    : container === 'helper'
      ? 'KUBERNETES_HELPER_'
      : 'KUBERNETES_SERVICE_';

export const gitlab: Runner = {
  title: 'GitLab Runner',
  selectors: ['job.runner.gitlab.com/pod'],
  containers: ['build'],
  annotations: [TIMEOUT_KEY],
  job: {
    name: ['{annotations.job.runner.gitlab.com/name}', '{annotations.job.runner.gitlab.com/id}'],
    url: [`{annotations.${URL_KEY}}`],
    project: [
      '{labels.project.runner.gitlab.com/namespace}/{labels.project.runner.gitlab.com/name}',
      '{labels.project.runner.gitlab.com/name}',
    ],
  },
  jobPage: /^.*\/-\/jobs\/\d+/,
  identify,
  readDelete,
  readScript,
  limits: {
    memory: (container) =>
      `the job's variable ${variableFor(container)}MEMORY_LIMIT (the runner's config must allow it)`,
    storage: "the job's variable KUBERNETES_EPHEMERAL_STORAGE_LIMIT (the runner's config must allow it)",
    time: "the job's timeout: in .gitlab-ci.yml",
  },
  minRetention: keptAWhile('GitLab Runner reports the error from the pod'),
};
