import type { Deps } from '../deps.ts';
import { mergePod } from '../facts/merge-pod.ts';
import { observePod, observePodMissing, type PodSighting } from '../facts/observe.ts';
import { resourceVersionOf } from '../facts/project-common.ts';
import type { PodFacts, PodRef } from '../facts/types.ts';
import { nudge } from '../queue/nudge.ts';
import { SECOND } from '../time.ts';
import { readStatus } from './freshness.ts';

/** Live reads: the store proposes and the cluster confirms. */

/** The watcher's own report of a delete says more than a 404 does, so it gets a head start. */
const WATCHER_HEAD_START = 5 * SECOND;

/** Whichever pod bears the name right now. */
export async function sightPod(
  deps: Deps,
  { namespace, name }: Omit<PodRef, 'uid'>,
): Promise<PodSighting | undefined> {
  const [raw, status] = await Promise.all([deps.cluster.getPod(namespace, name), readStatus(deps)]);
  return (
    raw &&
    observePod(
      raw,
      { epoch: status.beat?.epoch ?? 0, rv: resourceVersionOf(raw), at: deps.clock.now() },
      deps.config.pools,
    )
  );
}

/** The facts with a live read on top. Whatever the versions say, what was just read is the truth. */
export function withSighting(facts: PodFacts, sighting: PodSighting): PodFacts {
  const { stamp, pod, digest } = sighting;
  const merged = digest === facts.newest?.digest ? facts : mergePod(facts, sighting);
  return { ...merged, newest: { ...stamp, pod, digest }, tombstone: undefined };
}

/** A live read that contradicts the table becomes an observation. */
export async function reportSighting(
  deps: Deps,
  facts: PodFacts,
  sighting: PodSighting | undefined,
): Promise<void> {
  if (sighting?.ref.uid === facts.uid) {
    if (sighting.digest !== facts.newest?.digest) await nudge(deps, 'observations', sighting);
    return;
  }
  const now = deps.clock.now();
  await nudge(deps, 'observations', observePodMissing(facts, now), now + WATCHER_HEAD_START);
}
