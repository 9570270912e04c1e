import { SECOND } from '../../lib/time.ts';
import { endedWell } from '../facts/containers.ts';
import { isGone } from '../facts/merge-pod.ts';
import type { PodRecord } from '../records/pod.ts';
import type { PodFacts } from '../snapshots/facts.ts';
import type { Judgement } from '../verdict/judge.ts';
import type { PoolJudgement } from '../verdict/judge-in-pool.ts';

/** Decides which log is worth saving, and when. */

const FAILURE = 'failure';
export const FIRST_READ = 'delete';
export const LAST_READ = 'end of grace';

/** The container at fault, and whether its telling run is the one that the kubelet calls previous. */
export function logSource(
  { newest }: PodFacts,
  { verdict, mainContainer, runner }: Pick<Judgement, 'verdict' | 'mainContainer' | 'runner'>,
) {
  const name = runner?.readScript ? mainContainer : (verdict.cause?.container ?? mainContainer);
  const container = newest?.pod.containers.find((each) => each.name === name);
  if (!container) return undefined;
  const { exit, lastExit, running } = container;
  const diedWithPod = running && verdict.state === 'failed';
  return { container, previous: !exit && lastExit !== undefined && !diedWithPod };
}

/** Names the failure or the latest crash. A container that a delete stopped has not crashed. */
function occasionOf(facts: PodFacts, judgement: Judgement): string | undefined {
  const { state } = judgement.verdict;
  if (state === 'failed') return FAILURE;
  const isLiving = state === 'starting' || state === 'ready' || state === 'unready' || state === 'stuck';
  const source = isLiving ? logSource(facts, judgement) : undefined;
  if (!source) return undefined;
  const { name, exit, lastExit, restarts, running } = source.container;
  const end = exit ?? lastExit;
  if (!end || (endedWell(end) && state !== 'stuck')) return undefined;
  // The kubelet may restart it just as it is read, so a run is read once more when it has become the previous one.
  return `${name} ${running ? restarts - 1 : restarts} ${source.previous ? 'previous' : 'current'}`;
}

/** A script that a disruption left running may yet end within the grace period, so its log is read again just before that is over. */
export function lastReadAt({ memory, fromLog }: PodFacts): number | undefined {
  const mayGoOn =
    (fromLog?.script === 'unmarked' || fromLog?.script === 'echoed') && memory.disruptions.length > 0;
  return mayGoOn && memory.deletion ? memory.deletion.deadline - 3 * SECOND : undefined;
}

/** A tool's marker is read as soon as the delete is seen, since the log goes with the pod. */
function cleanUpOf(facts: PodFacts, { verdict, runner }: Judgement, now: number): string | undefined {
  const { deletion, wasReady } = facts.memory;
  if (!runner?.readScript || !deletion || !wasReady || isGone(facts) || verdict.state === 'lost')
    return undefined;
  return (lastReadAt(facts) ?? Infinity) <= now ? LAST_READ : FIRST_READ;
}

/** Each failure and crash is saved once, and its log replaces the one before. */
export function withPendingLog(record: PodRecord, judgement: PoolJudgement, now: number): PodRecord {
  const { facts } = record;
  const isKnown = typeof facts.fromLog?.script === 'number';
  const occasion =
    judgement.pool && !isKnown
      ? (cleanUpOf(facts, judgement, now) ??
        (judgement.pool.logTail ? occasionOf(facts, judgement) : undefined))
      : undefined;
  return occasion && occasion !== record.logOf ? { ...record, log: 'pending', logOf: occasion } : record;
}
