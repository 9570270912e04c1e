import { mergeNode } from '../../shared/domain/facts/merge-node.ts';
import { withLiveRead } from '../../shared/domain/facts/merge-pod.ts';
import type { NodeSnapshotObservation, PodSnapshotObservation } from '../../shared/domain/facts/observe.ts';
import { decideReap } from '../../shared/domain/reaping/decide.ts';
import { workingContainer } from '../../shared/domain/reaping/guard.ts';
import type { PodRecord, ReapIntent } from '../../shared/domain/records/pod.ts';
import type { Pool } from '../../shared/domain/settings/types.ts';
import type { NodeFacts } from '../../shared/domain/snapshots/facts.ts';
import { judgeInPool } from '../../shared/domain/verdict/judge-in-pool.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { observeLive } from '../../shared/services/live-read.ts';
import { reportLiveRead } from '../../shared/services/verdicts.ts';

/** What the cluster itself says of a pod that the table calls due. */
export type LastLook =
  | { outcome: 'gone' }
  /** `veto`: the decision was to delete, and the guard overruled it. */
  | { outcome: 'keep'; snapshot: PodSnapshotObservation; veto?: string }
  | {
      outcome: 'due';
      snapshot: PodSnapshotObservation;
      intent: ReapIntent;
      force: boolean;
      pool: Pool | undefined;
    };

/** Reads the pod live and decides again. Nothing is deleted on the word of a message, or of the table. */
export async function confirmLive(deps: Deps, { facts }: PodRecord): Promise<LastLook> {
  const raw = await deps.cluster.getPod(facts.namespace, facts.name);
  const snapshot = raw && (await observeLive(deps, raw));
  if (!raw || snapshot?.ref.uid !== facts.uid) {
    await reportLiveRead(deps, facts, snapshot);
    return { outcome: 'gone' };
  }
  const live = withLiveRead(facts, snapshot);
  const judgeOn = (node: NodeFacts | undefined) => judgeInPool(deps.config, live, node, deps.clock.now());
  let judgement = judgeOn((await deps.nodes.read(snapshot.pod.node))?.facts);
  // Before a force, the node too is read live.
  if (judgement.abandoned && judgement.node)
    judgement = judgeOn(withLiveNode(judgement.node, await deps.nodes.readLive(judgement.node.name)));

  const at = deps.clock.now();
  const { decision, reason, force = false } = decideReap(snapshot.pod, judgement, judgement.pool, at);
  if (decision !== 'due') return { outcome: 'keep', snapshot };
  const working = workingContainer(raw, judgement.pool?.containers ?? []);
  if (working && !(force && judgement.pool?.reap.force))
    return {
      outcome: 'keep',
      snapshot,
      veto: `It was not deleted: its container ${working} is running and ready.`,
    };
  return {
    outcome: 'due',
    snapshot,
    intent: { at, reason, verdict: judgement.verdict },
    force,
    pool: judgement.pool,
  };
}

/** Whatever the versions say, what was just read is the truth. A node already known to be gone keeps its time. */
function withLiveNode(known: NodeFacts, live: NodeSnapshotObservation): NodeFacts {
  const { stamp, node, digest } = live;
  const merged = mergeNode(known, live);
  return node || known.newest?.node ? { ...merged, newest: { ...stamp, node, digest } } : merged;
}
