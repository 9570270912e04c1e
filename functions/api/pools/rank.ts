import type { PodSummary } from '../../../shared/domain/records/pod.ts';
import type { Fingerprint } from './rendezvous.ts';
import { affinity } from './rendezvous.ts';

export interface CachedPod {
  pod: PodSummary;
  fingerprint: Fingerprint;
  /** It is tried last until the table says something new of it. */
  failedCheck: boolean;
}

/** A pool's selectable pods. Their fingerprints lie side by side, so that ranking reads one array and not every pod. */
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
  /** Once only the score can heartbeat the best, nearly every pod is ruled out without being read. */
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
