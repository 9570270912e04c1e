import type { PodSummary } from '../../../shared/domain/records/pod.ts';
import type { Change } from '../../../shared/ports/changes.ts';

export interface CachedPod {
  pod: PodSummary;
  fingerprint: Fingerprint;
  /** It is tried last until the table says something new of it. */
  failedCheck: boolean;
}

/** A pool's selectable pods. Their fingerprints lie side by side, so that ranking reads one array and not every pod. */
export class Selectable {
  readonly pods: CachedPod[] = [];
  readonly fingerprints: number[] = [];
  readonly #places = new Map<string, number>();

  constructor(all: Iterable<CachedPod>) {
    for (const cached of all) this.#add(cached);
  }

  /** Takes the same time in a pool of any size. */
  update({ id, value }: Change<CachedPod>): void {
    this.#remove(id);
    if (value) this.#add(value);
  }

  #add(cached: CachedPod): void {
    if (cached.pod.selectable) this.#put(cached, this.pods.length);
  }

  /** The last pod fills the gap. */
  #remove(uid: string): void {
    const [place, last] = [this.#places.get(uid), this.pods.at(-1)];
    if (place === undefined || !last) return;
    this.#put(last, place);
    this.#places.delete(uid);
    this.pods.length--;
    this.fingerprints.length -= 2;
  }

  #put(cached: CachedPod, place: number): void {
    this.#places.set(cached.pod.uid, place);
    this.pods[place] = cached;
    [this.fingerprints[2 * place], this.fingerprints[2 * place + 1]] = cached.fingerprint;
  }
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

/** Rendezvous hashing: each key ranks every pod, so keys spread evenly and only a departed pod's keys move. */

export type Fingerprint = readonly [number, number];

function scramble(value: number): number {
  const once = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return twice ^ (twice >>> 16);
}

/** Changing this moves every key, and with it every warm cache. */
export function fingerprintOf(text: string): Fingerprint {
  let [low, high] = [0x243f6a88, 0x13198a2e];
  for (let i = 0; i < text.length; i++) {
    low = scramble(low ^ text.charCodeAt(i));
    high = scramble((high + low) | 0);
  }
  return [low, high];
}

/** The pod with the highest gets the key. `low` and `high` are the pod's fingerprint. */
export const affinity = (key: Fingerprint, low: number, high: number): number =>
  scramble(scramble(key[0] ^ high) + (key[1] ^ low)) >>> 0;
