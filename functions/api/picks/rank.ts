import type { PodSummary } from '../../../shared/domain/records/pod.ts';
import type { CachedPod } from './pool-cache.ts';
import type { Fingerprint } from './rendezvous.ts';
import { affinity } from './rendezvous.ts';

/** A pool's selectable pods. Their fingerprints lie side by side, which is ten times as fast to go through as the pods. */
export interface Selectable {
  pods: CachedPod[];
  fingerprints: Int32Array;
}

export function selectableOf(all: Iterable<CachedPod>): Selectable {
  const pods = [...all].filter(({ pod }) => pod.selectable);
  const fingerprints = new Int32Array(2 * pods.length);
  pods.forEach(({ fingerprint }, i) => {
    fingerprints[2 * i] = fingerprint[0];
    fingerprints[2 * i + 1] = fingerprint[1];
  });
  return { pods, fingerprints };
}

export interface Ranking {
  key: Fingerprint;
  loadOf(uid: string): number;
  isEligible(pod: PodSummary): boolean;
}

/** The first pod in this order: passed its last check, not at risk, least loaded, highest affinity for the key. */
export function bestPod(
  { pods, fingerprints }: Selectable,
  { key, loadOf, isEligible }: Ranking,
): CachedPod | undefined {
  let best: { cached?: CachedPod; tier: number; load: number; score: number } = {
    tier: Infinity,
    load: 0,
    score: 0,
  };
  /** Once only the score can beat the best, nearly every pod is ruled out without being read. */
  let scoreToBeat = -Infinity;
  for (let i = 0; i < pods.length; i++) {
    const score = affinity(key, fingerprints[2 * i] ?? 0, fingerprints[2 * i + 1] ?? 0);
    const cached = score > scoreToBeat && pods[i];
    if (!cached) continue;
    const tier = 2 * Number(cached.failedCheck) + Number(cached.pod.atRisk);
    const load = loadOf(cached.pod.uid);
    if ((best.tier - tier || best.load - load || score - best.score) <= 0 || !isEligible(cached.pod))
      continue;
    best = { cached, tier, load, score };
    if (tier === 0 && load === 0) scoreToBeat = score;
  }
  return best.cached;
}
