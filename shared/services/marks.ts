import { withLiveRead } from '../domain/facts/merge-pod.ts';
import type { PodSnapshotObservation } from '../domain/facts/observe.ts';
import { planMarks } from '../domain/leases/marks.ts';
import type { PodFacts } from '../domain/snapshots/facts.ts';
import { judgeInPool } from '../domain/verdict/judge-in-pool.ts';
import { hasKubeStatus, KubeError } from '../lib/errors.ts';
import type { Deps } from './deps.ts';
import { readPodLive } from './live-read.ts';

const ATTEMPTS = 6;

/**
 * Brings a pod's marks in step with its leases and its job. `seen` is a live read that the caller has made already.
 * False if the cluster would not have it.
 */
export async function markPod(deps: Deps, uid: string, seen?: PodSnapshotObservation): Promise<boolean> {
  const facts = (await deps.store.pods.get(uid))?.facts;
  if (!facts || (seen && !(await patchFor(deps, facts, seen)))) return true;
  try {
    // Patches of one pod that overlap would only make each other fail.
    await deps.marking(uid, () => patchUntilRight(deps, facts));
    return true;
  } catch (error) {
    if (!(error instanceof KubeError)) throw error;
    deps.log.warn(
      'cannot update the label and annotations of a pod',
      { pod: `${facts.namespace}/${facts.name}` },
      error,
    );
    return false;
  }
}

/** The slots are read after the pod, so a patch that a later lease has outdated fails on the pod's version. */
async function patchFor(deps: Deps, facts: PodFacts, seen: PodSnapshotObservation) {
  const { config, store, clock } = deps;
  const [{ id: installation }, slots, node] = await Promise.all([
    deps.installation(),
    store.slots.get(facts.uid),
    seen.pod.node ? store.nodes.get(seen.pod.node) : undefined,
  ]);
  const [live, now] = [withLiveRead(facts, seen), clock.now()];
  const { verdict } = judgeInPool(config, live, node?.facts, now);
  return planMarks(live, verdict, { config, installation, slots, node, now }).patch;
}

async function patchUntilRight(deps: Deps, facts: PodFacts): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    const live = await readPodLive(deps, facts);
    const patch = live?.ref.uid === facts.uid && (await patchFor(deps, facts, live));
    if (!live || !patch) return;
    try {
      return await deps.cluster.patchPod(live.ref, live.stamp.rv, patch);
    } catch (error) {
      if (!hasKubeStatus(error, 404, 409) || attempt === ATTEMPTS) throw error;
    }
  }
}
