import { MINUTE, SECOND } from '../../../lib/time.ts';
import { lastDateIn } from '../../facts/snapshot.ts';
import type { Container, Exit } from '../../facts/types.ts';
import { endedWell, looksKilled } from '../containers.ts';
import { type Evidence, eventsOn, wasOnlyFoundMissing } from '../evidence.ts';
import { lastEvent } from '../node-health.ts';
import { describeNode, describePod, type Finding, type Rule, sentence } from './finding.ts';

/** Why one run of one container ended, when nothing outside the pod ended it. */
type ExitRule = (evidence: Evidence, container: Container, exit: Exit) => Finding | undefined;

const subject = ({ name, role }: Container) => `${role === 'init' ? 'Init container' : 'Container'} ${name}`;

function whereLogsAre({ facts, goneAt }: Evidence, container: Container): string {
  if (goneAt !== undefined)
    return `Its log went with the pod. If podvigil was watching, it kept the tail: podvigil explain ${facts.namespace}/${facts.name}`;
  return `Read its log: kubectl -n ${facts.namespace} logs ${facts.name} -c ${container.name}${container.exit ? '' : ' --previous'}`;
}

/** The latest matching Event that overlaps the run. An earlier run's says nothing of this one. */
const during = (evidence: Evidence, container: Container, exit: Exit, reason: string, message: RegExp) =>
  lastEvent(
    eventsOn(evidence, container),
    (event) =>
      event.reason === reason &&
      message.test(event.message) &&
      event.at >= (exit.startedAt ?? 0) &&
      event.firstAt <= (exit.finishedAt ?? Infinity) + 5 * SECOND,
  );

const oomKilled: ExitRule = (evidence, container, exit) => {
  if (exit.reason !== 'OOMKilled') return undefined;
  const limit = container.memoryLimit;
  const what = exit.code === 0 ? 'had a process killed for lack of memory' : 'ran out of memory';
  return {
    kind: 'oom-killed',
    summary: `${subject(container)} ${what} (${limit ? `limit ${limit}` : 'it has no limit'}).`,
    hint: limit
      ? `Raise resources.limits.memory above ${limit}, or make the work use less.`
      : `Set a memory request and limit that match its use. Without a limit, it is usually the node that ran short: ${describeNode(evidence)}`,
  };
};

const hookFailed: ExitRule = (evidence, container, exit) => {
  const event =
    during(evidence, container, exit, 'FailedPostStartHook', /^/) ??
    during(evidence, container, exit, 'Killing', /PostStartHook/);
  return (
    event && {
      kind: 'start-error',
      reason: 'FailedPostStartHook',
      message: event.message,
      summary: `${subject(container)} was killed because its postStart hook failed.`,
      hint: 'Fix lifecycle.postStart; its output is only in the kubelet log.',
    }
  );
};

/** Under `restartPolicy: Never` the Killing Event does not name the probe, so failures just before a kill count too. */
const killedByProbe: ExitRule = (evidence, container, exit) => {
  const verdict = during(evidence, container, exit, 'Killing', /failed (liveness|startup) probe/);
  const failure = during(evidence, container, exit, 'Unhealthy', /^(Liveness|Startup) probe/);
  const wasKilled = looksKilled(exit) || during(evidence, container, exit, 'Killing', /^Stopping/);
  const justBefore = failure && failure.at >= (exit.finishedAt ?? 0) - evidence.pod.graceMs - MINUTE;
  const event = failure ?? verdict;
  if (!event || !(verdict || (wasKilled && justBefore))) return undefined;
  const probe = /startup/i.test((verdict ?? event).message) ? 'startup' : 'liveness';
  return {
    kind: 'probe-failed',
    by: 'kubelet',
    reason: event.reason,
    message: event.message,
    summary: sentence(
      `${subject(container)} was killed for failing its ${probe} probe`,
      failure?.message.replace(/^\w+ probe \w+:? ?/, ''),
    ),
    hint: `If it was only slow, raise the ${probe}Probe's timeoutSeconds or failureThreshold. ${whereLogsAre(evidence, container)}`,
  };
};

export function startFailure(container: Container, message = ''): Finding {
  const [, binary] =
    message.match(/exec:? \\?"?([^\s"\\]+)\\?"?: /) ?? message.match(/executable file `([^`]+)`/) ?? [];
  const missing = binary && /no such file|not found/.test(message);
  const image = container.image ? `the image ${container.image}` : 'its image';
  const telling = message
    .replace(/^.*(unable to start container process|runc create failed|OCI runtime create failed): /s, '')
    .replace(/: unknown$/, '');
  return {
    kind: 'start-error',
    summary: sentence(
      `${subject(container)} could not start`,
      missing ? `${binary} is not in its image` : telling,
    ),
    hint: missing ? `Add ${binary} to ${image}, or change the command.` : startHint(message, image),
  };
}

const startHint = (message: string, image: string) =>
  /deadline exceeded|is reserved for/.test(message)
    ? "The node's container runtime is slow to answer. If it lasts, check the node's disk and load."
    : `Check its command, mounts and securityContext against ${image}.`;

const neverStarted: ExitRule = (_, container, { reason, message }) =>
  reason === 'StartError' || reason === 'ContainerCannotRun' ? startFailure(container, message) : undefined;

const lostTrack: ExitRule = (evidence, container, { reason }) =>
  reason === 'ContainerStatusUnknown' || reason === 'Unknown'
    ? {
        kind: 'unknown',
        summary: `${subject(container)} ended without the runtime seeing how.`,
        hint: `A reboot or a restart of the container runtime does this. See: ${evidence.nodeName ? describeNode(evidence) : describePod(evidence)}`,
      }
    : undefined;

const MEANINGS: Record<number, string> = {
  126: 'the command is not executable',
  127: 'command not found',
  134: 'SIGABRT',
  137: 'SIGKILL',
  139: 'a segmentation fault',
  143: 'SIGTERM',
};

function exited(evidence: Evidence, container: Container, exit: Exit): Finding {
  if (endedWell(exit)) return { kind: 'completed', summary: `${subject(container)} completed.` };
  const meaning = MEANINGS[exit.code ?? 0];
  const how =
    exit.code === undefined ? 'failed' : `exited with code ${exit.code}${meaning ? ` (${meaning})` : ''}`;
  // A termination message may be the tail of the log, whose last line tells most.
  return {
    kind: 'exit-error',
    summary: sentence(`${subject(container)} ${how}`, exit.message?.split('\n').at(-1)),
    hint: `${exit.code === 137 ? 'Kubernetes reports no OOM kill, so something else sent the signal. ' : ''}${whereLogsAre(evidence, container)}`,
  };
}

const EXIT_RULES = [oomKilled, hookFailed, killedByProbe, neverStarted, lostTrack];

const RUN_ENDINGS = /^(Killing|FailedPostStartHook|Failed)$/;

/** No status shows the end of a pod that was only found missing, but the kubelet's last Events may. */
export const endedUnseen: Rule = (evidence) => {
  const { facts, pod, main, end } = evidence;
  const last = lastEvent(facts.events, ({ reason }) => RUN_ENDINGS.test(reason));
  if (end || !last || !wasOnlyFoundMissing(evidence) || last.at < (lastDateIn(pod) ?? 0)) return undefined;
  const name = last.container ?? main?.name;
  if (!name || (main && main.name !== name)) return undefined;

  const container: Container = main ?? { name, role: 'app', ready: false, restarts: 0 };
  if (last.reason === 'Failed')
    return /OCI runtime|failed to (create containerd task|start container)/.test(last.message)
      ? {
          ...startFailure(container, last.message),
          reason: 'StartError',
          message: last.message,
          container: name,
        }
      : undefined;
  const exit = { startedAt: last.at - MINUTE, finishedAt: last.at };
  const finding = hookFailed(evidence, container, exit) ?? killedByProbe(evidence, container, exit);
  return finding && { ...finding, container: name };
};

export function explainExit(evidence: Evidence, container: Container, exit: Exit): Finding {
  const finding =
    EXIT_RULES.map((rule) => rule(evidence, container, exit)).find(Boolean) ??
    exited(evidence, container, exit);
  return {
    reason: exit.reason,
    message: exit.message,
    container: container.name,
    exitCode: exitCodeOf(exit),
    at: exit.finishedAt,
    ...finding,
  };
}

/** The 137 of ContainerStatusUnknown is invented. */
export const exitCodeOf = ({ reason, code }: Exit): number | undefined =>
  reason === 'ContainerStatusUnknown' ? undefined : code;
