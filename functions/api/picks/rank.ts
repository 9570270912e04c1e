import type { PodSummary } from '../../../shared/domain/records/pod.ts';
import type { CachedPod } from './pool-cache.ts';
import type { Fingerprint } from './rendezvous.ts';

export interface Ranking {
  /** From 0 up to 1: the key's affinity for the pod, or a random number. */
  score(pod: Fingerprint): number;
  loadOf(uid: string): number;
  isEligible(pod: PodSummary): boolean;
}

/** The first pod in this order: passed its last check, not at risk, least loaded, highest score. */
export function bestPod(
  pods: Iterable<CachedPod>,
  { score, loadOf, isEligible }: Ranking,
): CachedPod | undefined {
  let best: { cached?: CachedPod; tier: number; load: number; score: number } = {
    tier: Infinity,
    load: 0,
    score: 0,
  };
  for (const cached of pods) {
    const own = score(cached.fingerprint);
    // Once only the score can beat the best, nearly every pod is ruled out without being read.
    if ((best.tier === 0 && best.load === 0 && own <= best.score) || !cached.pod.selectable) continue;
    const tier = 2 * Number(cached.failedCheck) + Number(cached.pod.atRisk);
    const load = loadOf(cached.pod.uid);
    const isBetter = (best.tier - tier || best.load - load || own - best.score) > 0;
    if (isBetter && isEligible(cached.pod)) best = { cached, tier, load, score: own };
  }
  return best.cached;
}
