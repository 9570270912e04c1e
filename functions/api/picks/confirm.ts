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
  const [live, record, node] = await Promise.all([
    liveRead,
    store.pods.get(pod.uid),
    pod.node ? store.nodes.get(pod.node) : undefined,
  ]);
  if (!isJudged(record)) return undefined;
  if (live.status === 'unreachable') return judgeAgain(config, record.facts, node?.facts, clock.now());

  const snapshot = live.status === 'found' ? live.snapshot : undefined;
  await reportLiveRead(api, record.facts, snapshot);
  if (snapshot?.ref.uid !== pod.uid) return undefined;
  return { ...judgeInPool(config, withLiveRead(record.facts, snapshot), node?.facts, clock.now()), snapshot };
}
