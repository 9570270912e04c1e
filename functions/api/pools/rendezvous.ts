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
