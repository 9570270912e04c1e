import type { JobIdentity, Verdict } from '../../contract.ts';
import { truncate } from '../../lib/text.ts';
import { kindsOf, PRESETS } from '../settings/presets.ts';
import { fill } from '../settings/template.ts';
import type { Evidence } from './evidence.ts';

/** Whose work a pod does. */

const MAX_NAME_LENGTH = 200;
const MAX_URL_LENGTH = 1000;

/** Anyone can write an annotation, and the link ends up in chats and pages. */
export function safeUrl(text: string | undefined): string | undefined {
  const url = text && URL.canParse(text) ? new URL(text) : undefined;
  const isSafe = url && /^https?:$/.test(url.protocol) && !url.username && !url.password;
  return isSafe && url.href.length <= MAX_URL_LENGTH ? url.href : undefined;
}

/** Unlike `encodeURIComponent`, this does not throw on half a surrogate pair. */
const inUrl = (value: string) =>
  new URLSearchParams([['', value]]).toString().slice(1).replaceAll('+', '%20').replaceAll('%2F', '/');

/** Jenkins names a build only by its path: `job/team/job/app/42/`. */
function withJenkinsPath(job: JobIdentity, path: string | undefined): JobIdentity {
  const [, folders, build] = (job.name === path && path?.match(/^job\/(.+)\/(\d+)\/?$/)) || [];
  const project = folders?.replaceAll('/job/', '/');
  return project ? { ...job, name: `${project} #${build}`, project: job.project ?? project } : job;
}

export function identityOf({ facts, pod, rules }: Evidence): Pick<Verdict, 'team' | 'job'> {
  const { namespace, name } = facts;
  const { labels, annotations, owner } = pod;
  const values = { namespace, name, owner: owner?.name, labels, annotations };
  const presets = [...(rules.preset ? [rules.preset] : []), ...kindsOf(labels)].map(
    (kind) => PRESETS[kind].job,
  );
  const field = (key: keyof JobIdentity, fallback?: string) => {
    const isUrl = key === 'url';
    const filled = (template: string | undefined) =>
      template && fill(template, values, isUrl ? inUrl : undefined);
    const candidates = [
      filled(rules.job?.[key]),
      facts.fromOwners?.job?.[key],
      ...presets.flatMap((preset) => preset?.[key]?.map(filled) ?? []),
      fallback,
    ];
    const found = candidates
      .map((text) => (isUrl ? safeUrl(text) : text && truncate(text, MAX_NAME_LENGTH)))
      .find(Boolean);
    return found ?? null;
  };
  const job = {
    name: field('name', owner?.kind === 'Job' ? owner.name : undefined),
    url: field('url'),
    project: field('project'),
    user: field('user'),
  };
  return {
    team: truncate((rules.team && fill(rules.team, values)) || namespace, MAX_NAME_LENGTH),
    job: Object.values(job).some(Boolean) ? withJenkinsPath(job, annotations?.runUrl) : null,
  };
}
