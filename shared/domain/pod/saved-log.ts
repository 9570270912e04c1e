import type { Verdict } from '../../contract.ts';
import type { PodFacts } from '../facts/types.ts';
import type { PodRecord } from '../records/pod.ts';
import { endedWell } from '../verdict/containers.ts';
import type { PoolJudgement } from './judge-in-pool.ts';

/** Decides which log is worth saving, and when. */

const FAILURE = 'failure';

/** The container at fault, and whether its telling run is the one that the kubelet calls previous. */
export function logSource({ newest }: PodFacts, verdict: Verdict | undefined, main: string | undefined) {
  const name = verdict?.cause?.container ?? main;
  const container = newest?.pod.containers.find((each) => each.name === name);
  if (!container) return undefined;
  const { exit, lastExit, running } = container;
  const diedWithPod = running && verdict?.state === 'failed';
  return { container, previous: !exit && lastExit !== undefined && !diedWithPod };
}

/** Names the failure or the latest crash. A container that a delete stopped has not crashed. */
function occasionOf(facts: PodFacts, { verdict, mainContainer }: PoolJudgement): string | undefined {
  const { state } = verdict;
  if (state === 'failed') return FAILURE;
  const isLiving = state === 'starting' || state === 'ready' || state === 'unready' || state === 'stuck';
  const source = isLiving ? logSource(facts, verdict, mainContainer) : undefined;
  if (!source) return undefined;
  const { name, exit, lastExit, restarts, running } = source.container;
  const end = exit ?? lastExit;
  if (!end || (endedWell(end) && state !== 'stuck')) return undefined;
  // The kubelet may restart it just as it is read, so a run is read once more when it has become the previous one.
  return `${name} ${running ? restarts - 1 : restarts} ${source.previous ? 'previous' : 'current'}`;
}

/** Each failure and crash is saved once, and its log replaces the one before. */
export function withPendingLog(record: PodRecord, judgement: PoolJudgement): PodRecord {
  const occasion = judgement.pool?.logTail ? occasionOf(record.facts, judgement) : undefined;
  return occasion && occasion !== record.logOf ? { ...record, log: 'pending', logOf: occasion } : record;
}
