import type { State } from '../../contract.ts';
import { earliest, latest, MINUTE, SECOND } from '../../lib/time.ts';
import { wasCancelled } from '../owners/evidence.ts';
import { isDisturbed, isTerminal } from '../snapshots/snapshot.ts';
import { beforeDelete } from './before-delete.ts';
import { explainExit } from './causes/exits.ts';
import { type Finding, firstFinding, lowerFirst } from './causes/finding.ts';
import { loss, nodeRebooted } from './causes/node-loss.ts';
import { withNotice } from './causes/notice.ts';
import { withFirstOfGang } from './causes/owners.ts';
import { DELAYS, ENDINGS, OBSTACLES } from './causes/rules.ts';
import { unexplainedEnd, unexplainedUnreadiness } from './causes/unexplained.ts';
import type { Evidence } from './evidence.ts';
import { hasBeenReady } from './start-clock.ts';
import { crashLoop, waysToBeStuck } from './stuck.ts';

/** Decides the state: the first of the contract's nine that holds. */

export interface PodStatus {
  state: State;
  since: number | undefined;
  finding?: Finding;
  /** When it could next change by time alone. */
  until?: number;
}

/** How long after a reboot the kubelet may still be showing the containers that died in it. */
const KUBELET_CATCHES_UP = 2 * MINUTE;

export function podStatusOf(evidence: Evidence): PodStatus {
  const status = stateOf(evidence);
  const { finding, state } = status;
  if (!finding) return status;
  if (finding.kind === 'completed') return { ...status, finding: withNeighbours(evidence, finding) };
  const before = troubleBefore(evidence, finding);
  if (before) return { ...status, finding: before };
  const hasEnded = state === 'gone' || state === 'failed';
  // What is merely unexplained in a living pod is not put down to its node.
  if (finding.kind === 'unknown' && !hasEnded) return status;
  const ofGang = hasEnded || state === 'terminating' ? withFirstOfGang(evidence, finding) : finding;
  return { ...status, finding: withNotice(evidence, ofGang) };
}

/**
 * A delete erases no cause. A pod that was stuck keeps that one. A tool gives up sooner, on a pod that cannot start or
 * has lost any container, so its pod keeps whatever was in its way.
 */
function troubleBefore(evidence: Evidence, { kind, at, by }: Finding): Finding | undefined {
  const { facts, runner, main } = evidence;
  const isOwnersDeadline = kind === 'deadline-exceeded' && by !== 'kubelet';
  if (at === undefined || !(kind === 'deleted' || kind === 'peer-failed' || isOwnersDeadline))
    return undefined;
  // The kernel may kill a script and leave its container, which shows that only once it has been stopped.
  if (
    kind === 'deleted' &&
    runner?.readScript &&
    main?.exit?.reason === 'OOMKilled' &&
    facts.fromLog?.script !== 0
  )
    return explainExit(evidence, main, main.exit);
  const before = beforeDelete(evidence, at);
  const { state, finding } = living(before);
  // With no sight of it before the delete, silence does not show that it was stuck.
  if (!finding || (finding.kind === 'unknown' && !facts.memory.undisturbed)) return undefined;
  const kept = (lead: string): Finding => ({
    ...finding,
    summary: `${lead}: ${lowerFirst(finding.summary)}`,
  });
  const neverStarted = !hasBeenReady(before) && finding.exitCode === undefined;

  if (isOwnersDeadline)
    return neverStarted && finding.kind !== 'unknown'
      ? { ...kept(`${by} ran past its deadline first`), work: 'not-started' }
      : undefined;
  if (state === 'stuck')
    return { ...kept('Deleted while stuck'), work: neverStarted ? 'not-started' : undefined };
  if (kind !== 'deleted' || !runner || wasCancelled(facts) || facts.fromLog?.script === 0) return undefined;
  if (state === 'starting' && neverStarted && finding.kind !== 'gated')
    return { ...kept('Deleted before it could start'), work: 'not-started' };
  const hadFailed =
    finding.exitCode !== undefined && finding.kind !== 'completed' && finding.kind !== 'unknown';
  return hadFailed && runner.readDelete ? kept('Deleted after a failure') : undefined;
}

function stateOf(evidence: Evidence): PodStatus {
  const { goneAt, end, pod, now } = evidence;
  if (goneAt !== undefined) return { state: 'gone', since: goneAt, finding: ending(evidence) };
  if (end) return ended(evidence);

  const lost = loss(evidence);
  if (lost && lost.at <= now) return { state: 'lost', since: lost.at, finding: lost, until: lost.until };
  const status = isDisturbed(pod) ? terminating(evidence, ending(evidence)) : living(evidence);
  return { ...status, until: earliest(status.until, lost?.at) };
}

const ending = (evidence: Evidence): Finding => firstFinding(ENDINGS, evidence) ?? unexplainedEnd(evidence);

const terminating = ({ facts, disruptions }: Evidence, finding: Finding): PodStatus => ({
  state: 'terminating',
  since: earliest(facts.memory.deletion?.requestedAt, disruptions[0]?.at),
  finding,
});

function ended(evidence: Evidence): PodStatus {
  const { end, facts, ready, pod } = evidence;
  const finding = ending(evidence);
  // A rollout fails nothing.
  if (finding.kind === 'deleted') return terminating(evidence, finding);
  // Ready is born False, so its time dates the failure only if it is later than the start.
  const fellAt =
    ready?.reason === 'PodFailed' && (ready.at ?? 0) > (pod.startedAt ?? Infinity) + 5 * SECOND
      ? ready.at
      : undefined;
  // With no time on record, the first sight of the end is used: a reap delay must never start early.
  const since =
    end?.exit?.finishedAt ??
    latest(finding.kind === 'node-lost' ? undefined : finding.at, fellAt) ??
    facts.memory.endSeenAt;
  return {
    state: finding.kind === 'completed' ? 'succeeded' : 'failed',
    since,
    finding: withSurvivor(evidence, finding),
  };
}

/** The work is done, but Kubernetes judges a pod by all of its containers. */
function withNeighbours({ pod, goneAt }: Evidence, finding: Finding): Finding {
  const apps = pod.containers.filter(({ role }) => role === 'app');
  const wouldEnd =
    pod.restartPolicy !== 'Always' && !isTerminal(pod) && !pod.deletion && goneAt === undefined;
  const alive = wouldEnd && apps.find(({ running }) => running);
  const failed = apps.find(({ exit }) => exit?.code);
  const more = alive
    ? `Container ${alive.name} still runs, and the pod does not end until it does.`
    : failed && `Container ${failed.name} exited with code ${failed.exit?.code}.`;
  return more ? { ...finding, summary: `${finding.summary} ${more}` } : finding;
}

/** If nothing says which container does the work, it may be one that still runs. */
function withSurvivor({ candidates, pod }: Evidence, finding: Finding): Finding {
  const survivor = candidates.length > 1 && !isTerminal(pod) && candidates.find(({ running }) => running);
  if (!survivor) return finding;
  return {
    ...finding,
    summary: `${finding.summary} Container ${survivor.name} still runs.`,
    hint: `${finding.hint ?? ''} podvigil does not know which container does the work; the pool's "container" names it.`,
  };
}

function living(evidence: Evidence): PodStatus {
  const rebooting = awaitingKubelet(evidence);
  if (rebooting) return rebooting;
  if (isReady(evidence)) {
    const loop = crashLoop(evidence);
    return loop ? { state: 'stuck', ...loop } : { state: 'ready', since: evidence.ready?.at };
  }

  const { pod, main, now } = evidence;
  const obstacle = firstFinding(OBSTACLES, evidence);
  const ways = waysToBeStuck(evidence, obstacle);
  const stuck = ways.find(({ since }) => since <= now);
  if (stuck) return { state: 'stuck', ...stuck };

  const until = earliest(...ways.map(({ since }) => since));
  if (!hasBeenReady(evidence) && !main?.exit && !main?.lastExit)
    return { state: 'starting', since: pod.createdAt, finding: obstacle, until };
  const finding = obstacle ?? firstFinding(DELAYS, evidence) ?? unexplained(evidence);
  return { state: 'unready', since: unreadySince(evidence, obstacle), finding, until };
}

const isReady = ({ pod, ready, main, node }: Evidence) =>
  pod.phase === 'Running' && ready?.holds && node.downSince === undefined && !main?.exit && !main?.waiting;

/** The node has rebooted, and the pod's status is still the one from before. */
function awaitingKubelet(evidence: Evidence): PodStatus | undefined {
  const { pod, ready, main, node, now } = evidence;
  const since = node.rebootedAt;
  const startedAt = main?.running?.since;
  if (!since || !startedAt || Math.max(startedAt, ready?.at ?? 0, pod.createdAt ?? 0) >= since)
    return undefined;
  const until = since + KUBELET_CATCHES_UP;
  return now < until ? { state: 'unready', since, finding: nodeRebooted(evidence, since), until } : undefined;
}

function unreadySince({ ready, node }: Evidence, obstacle: Finding | undefined): number | undefined {
  if (ready?.holds) return node.downSince ?? obstacle?.at;
  return latest(ready?.at, obstacle?.exitCode === undefined ? undefined : obstacle.at);
}

/** A helper container that finished its part leaves the pod unready, and nothing is wrong. */
function unexplained(evidence: Evidence): Finding | undefined {
  const { pod, main } = evidence;
  const helperIsDone = main?.ready && pod.containers.some(({ role, exit }) => role === 'app' && exit);
  return helperIsDone ? undefined : unexplainedUnreadiness(evidence, 'Not ready');
}
