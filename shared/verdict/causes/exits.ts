import type { Container, Exit } from '../../facts/types.ts';
import { MINUTE, SECOND } from '../../time.ts';
import { type Case, eventsOn } from '../case.ts';
import { endedWell, looksKilled } from '../containers.ts';
import { lastEvent } from '../node-health.ts';
import { describeNode, describePod, type Finding, sentence } from './finding.ts';

/** Why one run of one container ended, when nothing outside the pod ended it. */
type ExitRule = (evidence: Case, container: Container, exit: Exit) => Finding | undefined;

const subject = ({ name, role }: Container) => `${role === 'init' ? 'Init container' : 'Container'} ${name}`;

function whereLogsAre({ facts, goneAt }: Case, container: Container): string {
  if (goneAt !== undefined) return 'Its log went with the pod; the service keeps the tail of a failed one.';
  return `Read its log: kubectl -n ${facts.namespace} logs ${facts.name} -c ${container.name}${container.exit ? '' : ' --previous'}`;
}

/** The latest matching Event that overlaps the run. An earlier run's says nothing of this one. */
const during = (evidence: Case, container: Container, exit: Exit, reason: string, message: RegExp) =>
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
      : `The node itself ran short. Set a memory request that matches its use, and see: ${describeNode(evidence)}`,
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
      hint: 'Mend lifecycle.postStart; its output is only in the kubelet log.',
    }
  );
};

/** Under `restartPolicy: Never` the Killing Event does not name the probe, so failures just before a kill count too. */
const killedByProbe: ExitRule = (evidence, container, exit) => {
  const verdict = during(evidence, container, exit, 'Killing', /failed (liveness|startup) probe/);
  const failure = during(evidence, container, exit, 'Unhealthy', /^(Liveness|Startup) probe/);
  const wasKilled = looksKilled(exit) || during(evidence, container, exit, 'Killing', /^Stopping/);
  const justBefore = failure && failure.at >= (exit.finishedAt ?? 0) - evidence.pod.graceMs - MINUTE;
  const event = verdict ? (failure ?? verdict) : wasKilled && justBefore ? failure : undefined;
  if (!event) return undefined;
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
    hint: missing
      ? `Add ${binary} to ${image}, or change the command.`
      : `Check its command, mounts and securityContext against ${image}.`,
  };
}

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

function exited(evidence: Case, container: Container, exit: Exit): Finding {
  if (endedWell(exit)) return { kind: 'completed', summary: `${subject(container)} completed.` };
  const meaning = MEANINGS[exit.code ?? 0];
  const how =
    exit.code === undefined ? 'failed' : `exited with code ${exit.code}${meaning ? ` (${meaning})` : ''}`;
  // A termination message may be the tail of the log, whose last line tells most.
  return {
    kind: 'exit-error',
    summary: sentence(`${subject(container)} ${how}`, exit.message?.split('\n').at(-1)),
    hint: whereLogsAre(evidence, container),
  };
}

const EXIT_RULES = [oomKilled, hookFailed, killedByProbe, neverStarted, lostTrack];

export function explainExit(evidence: Case, container: Container, exit: Exit): Finding {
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
