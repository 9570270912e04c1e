import { formatDuration, MINUTE, SECOND } from '../../../lib/time.ts';
import { endedWell, looksKilled, subject } from '../../facts/containers.ts';
import { readExitCode } from '../../facts/exit-codes.ts';
import { conditionOf, lastDateIn, RESTARTED_IN_PLACE } from '../../snapshots/snapshot.ts';
import type { Container, Exit } from '../../snapshots/types.ts';
import { plannedRestart } from '../crash-loop.ts';
import { type Evidence, eventsOn, wasOnlyFoundMissing } from '../evidence.ts';
import { tellingLine } from '../messages/termination.ts';
import { lastEvent } from '../node-health.ts';
import { describeNode, describePod, type Finding, lowerFirst, type Rule, sentence } from './finding.ts';
import { meaningOf } from './meaning.ts';
import { nodeProblemBehind } from './node-problem.ts';
import { startFailure } from './start-failure.ts';

/** Why one run of one container ended, when nothing outside the pod ended it. */
type ExitRule = (evidence: Evidence, container: Container, exit: Exit) => Finding | undefined;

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

function memoryLimitOf(
  evidence: Evidence,
  { name, memoryLimit }: Container,
): { limit: string; hint: string } {
  const shared = evidence.pod.memoryLimit;
  const raise = (field: string, limit: string) =>
    `It needs more than ${limit}. Raise ${field}, or make the work use less.`;
  if (memoryLimit)
    return {
      limit: `limit ${memoryLimit}`,
      hint: raise(evidence.runner?.limits?.memory?.(name) ?? 'resources.limits.memory', memoryLimit),
    };
  if (shared)
    return {
      limit: `the pod's limit is ${shared}`,
      hint: raise("the pod's spec.resources.limits.memory", shared),
    };
  return {
    limit: evidence.pod.noSpec ? 'its limit is not known' : 'it has no limit',
    hint: `Set a memory request and limit that match its use. Without a limit, it is usually the node that ran short: ${describeNode(evidence)}`,
  };
}

const oomKilled: ExitRule = (evidence, container, exit) => {
  if (exit.reason !== 'OOMKilled') return undefined;
  const { limit, hint } = memoryLimitOf(evidence, container);
  const what = exit.code === 0 ? 'had a process killed for lack of memory' : 'ran out of memory';
  return { kind: 'oom-killed', summary: `${subject(container)} ${what} (${limit}).`, hint };
};

/** No cause fits, and its exit code is not its own. */
const restartedOnPurpose: ExitRule = (evidence, container, exit) => {
  const event = plannedRestart(evidence, container, exit);
  return (
    event && {
      kind: 'unknown',
      by: 'kubelet',
      reason: event.reason,
      message: event.message,
      exitCode: undefined,
      summary: `${subject(container)} was restarted to apply ${/resize/.test(event.message) ? 'a resize' : 'a change to its spec'}.`,
      hint: /resize/.test(event.message)
        ? 'It did not crash. Its resizePolicy asks for a restart; NotRequired resizes it in place.'
        : 'It did not crash, and starts again by itself.',
    }
  );
};

/** The exit that the kubelet gives every container of a pod that restarts in place is not the container's own. */
const restartedInPlace: ExitRule = (evidence, container, { reason }) =>
  reason === RESTARTED_IN_PLACE
    ? {
        kind: 'unknown',
        by: 'kubelet',
        exitCode: undefined,
        summary: sentence(
          `${subject(container)} was restarted in place, with all of its pod`,
          conditionOf(evidence.pod, 'AllContainersRestarting')?.message,
        ),
        hint: `The exit of a container with a RestartAllContainers rule does this. See which: ${describePod(evidence)}`,
      }
    : undefined;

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

/** The process that a Ray worker's probe asks exits when it cannot reach the head. */
const probedPeerOf = ({ facts, pod: { labels } }: Evidence) =>
  labels['ray.io/node-type'] === 'worker'
    ? `A Ray worker fails its probe when its head is down, so see whether that restarted (kubectl -n ${facts.namespace} get pods -l ray.io/node-type=head). `
    : '';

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
    hint: `${probedPeerOf(evidence)}If it was only slow, raise the ${probe}Probe's timeoutSeconds or failureThreshold. ${whereLogsAre(evidence, container)}`,
  };
};

const neverStarted: ExitRule = (evidence, container, { reason, message }) =>
  reason === 'StartError' || reason === 'ContainerCannotRun'
    ? startFailure(evidence, container, message)
    : undefined;

const lostTrack: ExitRule = (evidence, container, exit) => {
  if (exit.reason !== 'ContainerStatusUnknown' && exit.reason !== 'Unknown') return undefined;
  const ofNode = nodeProblemBehind(evidence, exit, 'unseen');
  return {
    kind: 'unknown',
    hint: `A reboot or a restart of the container runtime does this. See: ${evidence.nodeName ? describeNode(evidence) : describePod(evidence)}`,
    ...ofNode,
    summary: `${subject(container)} ended without the runtime seeing how. ${ofNode?.summary ?? ''}`.trim(),
  };
};

function exited(evidence: Evidence, container: Container, exit: Exit): Finding {
  if (endedWell(exit)) return { kind: 'completed', summary: `${subject(container)} completed.` };
  const { name, hint } = readExitCode(exit.code ?? 0);
  const how = exit.code === undefined ? 'failed' : `exited with code ${exit.code}${name ? ` (${name})` : ''}`;
  const meaning = meaningOf(evidence, container.name, exit);
  return {
    kind: 'exit-error',
    ...meaning,
    summary:
      `${sentence(`${subject(container)} ${how}`, tellingLine(exit.message))} ${meaning?.summary ?? ''}`.trim(),
    hint: `${meaning?.hint ?? hint ?? ''} ${whereLogsAre(evidence, container)}`.trim(),
  };
}

/** A failure this soon after a sidecar's OOM kill is put down to it. After longer, the kill is only mentioned. */
const FOLLOWS_WITHIN = MINUTE;

const followedOomKill: ExitRule = (evidence, container, exit) => {
  const { startedAt = 0, finishedAt } = exit;
  if (endedWell(exit) || finishedAt === undefined) return undefined;
  for (const other of evidence.pod.containers) {
    const kill = [other.exit, other.lastExit].find((each) => each?.reason === 'OOMKilled');
    const killedAt = kill?.finishedAt ?? Infinity;
    if (!kill || other.name === container.name || other.role === 'init') continue;
    const follows = finishedAt - killedAt <= FOLLOWS_WITHIN;
    if (killedAt < startedAt || killedAt > finishedAt || !(follows || kill === other.exit)) continue;
    const cause = explainExit(evidence, other, kill);
    const own = exited(evidence, container, exit);
    const gap = finishedAt > killedAt ? `${formatDuration(finishedAt - killedAt)} later` : 'then';
    return {
      ...(follows ? { ...cause, at: finishedAt } : own),
      summary: `${cause.summary.replace(/\.$/, '')}, and ${gap} ${lowerFirst(own.summary)}`,
      hint: `If ${container.name} needs ${other.name}, that is the likely cause. ${cause.hint} ${whereLogsAre(evidence, container)}`,
    };
  }
  return undefined;
};

/** Only an OOM kill is sure not to be an echo of the main container's trouble, so any other failure is only named. */
const followedFailure: ExitRule = (evidence, container, exit) => {
  const { startedAt = 0, finishedAt = 0 } = exit;
  if (endedWell(exit)) return undefined;
  for (const other of evidence.pod.containers) {
    const failure = other.exit ?? other.lastExit;
    const failedAt = failure?.finishedAt ?? Infinity;
    if (!failure?.code || other.name === container.name || other.role === 'init') continue;
    if (failedAt < startedAt || failedAt >= finishedAt) continue;
    if (!other.exit && finishedAt - failedAt > FOLLOWS_WITHIN) continue;
    const own = exited(evidence, container, exit);
    const lead = `${subject(other)} had exited with code ${failure.code}, ${formatDuration(finishedAt - failedAt)} earlier`;
    return {
      ...own,
      summary: `${own.summary} ${sentence(lead, tellingLine(failure.message))}`,
      hint: `If ${container.name} needs ${other.name}, begin with the log of ${other.name}. ${own.hint}`,
    };
  }
  return undefined;
};

const EXIT_RULES = [
  oomKilled,
  restartedOnPurpose,
  restartedInPlace,
  hookFailed,
  killedByProbe,
  neverStarted,
  lostTrack,
  followedOomKill,
  followedFailure,
];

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
          ...startFailure(evidence, container, last.message),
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
  // The first answer ends the search, so two OOM kills do not explain each other for ever.
  const finding =
    EXIT_RULES.reduce<Finding | undefined>(
      (found, rule) => found ?? rule(evidence, container, exit),
      undefined,
    ) ?? exited(evidence, container, exit);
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
