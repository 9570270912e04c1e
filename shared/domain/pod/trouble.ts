import type { PodSummary } from '../records/pod.ts';

/** Which pods need someone, and which of them first. */

type Standing = Pick<PodSummary, 'state' | 'cause' | 'atRisk'>;

/** A pod that cannot be created is in trouble at once, though it is called stuck only after a while. */
export const isInTrouble = ({ state, cause }: Standing): boolean =>
  state === 'stuck' ||
  state === 'lost' ||
  state === 'failed' ||
  (state === 'starting' && cause === 'not-created');

/** One digit, lowest first. Failed pods pile up, and must not bury one that is stuck. */
export function troubleRank(pod: Standing): number {
  if (isInTrouble(pod)) return pod.state === 'failed' ? 2 : Number(pod.state === 'lost');
  if (pod.state === 'succeeded') return 5;
  return pod.state !== 'ready' || pod.atRisk ? 3 : 4;
}
