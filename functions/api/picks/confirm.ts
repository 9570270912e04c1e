import { setImmediate } from 'node:timers/promises';
import { withLiveRead } from '../../../shared/domain/facts/merge-pod.ts';
import type { PodSnapshotObservation } from '../../../shared/domain/facts/observe.ts';
import type { PoolJudgement } from '../../../shared/domain/pod/judge-in-pool.ts';
import { judgeInPool } from '../../../shared/domain/pod/judge-in-pool.ts';
import type { PodSummary } from '../../../shared/domain/records/pod.ts';
import { isJudged } from '../../../shared/domain/records/pod.ts';
import type { LiveRead } from '../../../shared/services/live-read.ts';
import { reportLiveRead } from '../../../shared/services/live-read.ts';
import type { Api } from '../http/route.ts';
import { judgeAgain } from '../pods/judge-again.ts';

/** A pod that may be handed out. */
export interface Candidate extends PoolJudgement {
  /** The live read, if there was one. */
  snapshot?: PodSnapshotObservation;
}

/** Judges a cached pod again from its records, with a live read on top. Undefined if it no longer exists. */
export async function confirm(
  api: Api,
  pod: PodSummary,
  liveRead: LiveRead | Promise<LiveRead>,
): Promise<Candidate | undefined> {
  const { store, config, clock } = api;
  const judgeStored = async () => {
    // The request to the API server leaves first, and the pod is judged while it is under way.
    if (liveRead instanceof Promise) await setImmediate();
    const [record, node] = await Promise.all([
      store.pods.get(pod.uid),
      pod.node ? store.nodes.get(pod.node) : undefined,
    ]);
    return (
      isJudged(record) && {
        facts: record.facts,
        judgement: judgeAgain(config, record.facts, node?.facts, clock.now()),
      }
    );
  };
  const [live, stored] = await Promise.all([liveRead, judgeStored()]);
  if (!stored) return undefined;
  const { facts, judgement } = stored;
  if (live.status === 'unreachable') return judgement;

  const snapshot = live.status === 'found' ? live.snapshot : undefined;
  await reportLiveRead(api, facts, snapshot);
  if (snapshot?.ref.uid !== pod.uid) return undefined;
  const isUnchanged = snapshot.digest === facts.newest?.digest && !facts.tombstone;
  return {
    ...(isUnchanged
      ? judgement
      : judgeInPool(config, withLiveRead(facts, snapshot), judgement.node, clock.now())),
    snapshot,
  };
}
