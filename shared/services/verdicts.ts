/** The one way to ask for a pod's present verdict, and the one way by which a live read gets into the table. */

import { isGone, mergePod, withLiveRead } from '../domain/facts/merge-pod.ts';
import type { LiveRead, PodSnapshotObservation } from '../domain/facts/observe.ts';
import { observePodMissing } from '../domain/facts/observe.ts';
import { isStale, statusOf, trustedTime } from '../domain/freshness.ts';
import { isNewlyTimedOut } from '../domain/pod/derive.ts';
import type { JudgedPodRecord, PodRecord } from '../domain/records/pod.ts';
import { isJudged } from '../domain/records/pod.ts';
import { covers, poolFor } from '../domain/settings/pools.ts';
import type { Config } from '../domain/settings/types.ts';
import type { NodeFacts, PodFacts } from '../domain/snapshots/facts.ts';
import { nodeNameIn } from '../domain/verdict/evidence.ts';
import type { PoolJudgement } from '../domain/verdict/judge-in-pool.ts';
import { judgeInPool } from '../domain/verdict/judge-in-pool.ts';
import { SECOND } from '../lib/time.ts';
import type { Deps } from './deps.ts';
import { tryReadPodLive } from './live-read.ts';
import { applyObservation, judgePod } from './pods.ts';
import { enqueue } from './tasks.ts';

/** The watcher's own report of a delete says more than a 404 does, so it gets a head start. */
const WATCHER_HEAD_START = 5 * SECOND;

/**
 * Brings the table up to what the cluster has under a pod's name. `known` is the pod that the table has there, if any.
 * Returns the record of the pod that was read, unless that is in no pool and never was.
 */
export async function reportLiveRead(
  deps: Deps,
  known: PodFacts | undefined,
  snapshot: PodSnapshotObservation | undefined,
): Promise<PodRecord | undefined> {
  const { config, store, clock } = deps;
  if (known && known.uid !== snapshot?.ref.uid && !isGone(known))
    await enqueue(
      deps,
      'observations',
      observePodMissing(known, clock.now()),
      clock.now() + WATCHER_HEAD_START,
    );
  if (!snapshot) return undefined;
  const record = await store.pods.get(snapshot.ref.uid);
  if (record?.facts.newest?.digest === snapshot.digest) return record;
  const isFollowed =
    record?.facts.newest || poolFor(config.pools, snapshot.ref.namespace, snapshot.pod.labels);
  return isFollowed ? applyObservation(deps, snapshot) : undefined;
}

export interface Current extends PoolJudgement {
  record: JudgedPodRecord;
  /** The live read that it rests on, if the cluster was asked and has the pod. */
  snapshot?: PodSnapshotObservation;
  /** The watcher would not tell of a change, so a wait has to ask again by itself. */
  isUnheard: boolean;
  /** Neither the table nor the cluster can vouch for it. */
  isStale: boolean;
}

/** Whether to ask the cluster, or what it has just answered. */
export type Asking = 'never' | 'if-stale' | LiveRead;

/** `listen` is told of each record that the verdict rests on, before that is read. */
export async function currentVerdict(
  deps: Deps,
  uid: string,
  asking: Asking,
  listen?: (channel: string) => void,
): Promise<Current | undefined> {
  const { config, store, clock } = deps;
  listen?.(store.pods.channel(uid));
  const [record, status] = await Promise.all([store.pods.get(uid), deps.status.read()]);
  if (!isJudged(record)) return undefined;
  const { facts } = record;
  const nodeName = nodeNameIn(facts);
  if (nodeName) listen?.(store.nodes.channel(nodeName));
  const node = nodeName ? (await store.nodes.get(nodeName))?.facts : undefined;

  const now = clock.now();
  const trusted = trustedTime(record, status, now);
  let judgement = judgeOnce(config, facts, node, trusted);
  if (isGone(facts))
    return { ...judgement, verdict: record.verdict, record, isUnheard: false, isStale: false };

  // Heartbeats say nothing of a namespace that is no longer watched.
  const isWatched = config.pools.some((pool) => covers(pool, facts.namespace));
  const isUnheard = !isWatched || isStale(statusOf(status, facts), now, config.staleAfter);
  const live =
    typeof asking === 'object'
      ? asking
      : asking === 'if-stale' && isUnheard && (await sharedRead(deps, facts));
  const found = live && live.status === 'found' ? live.snapshot : undefined;
  const snapshot = found?.ref.uid === uid ? found : undefined;
  const hasAnswer = live && live.status !== 'unreachable';
  if (hasAnswer && (snapshot?.digest !== facts.newest?.digest || trusted < now)) {
    // The answer does not depend on the write, so it is given on a full disk too.
    await reportLiveRead(deps, facts, found).catch((error) =>
      deps.log.debug('cannot store a live read', {}, error),
    );
    const present = snapshot ? withLiveRead(facts, snapshot) : mergePod(facts, observePodMissing(facts, now));
    judgement = judgeInPool(config, present, node, now);
  }
  // The pod's timer is late, and only a write confirms a timeout.
  if (isNewlyTimedOut(record.verdict, judgement.verdict))
    judgement = { ...judgement, verdict: (await judgePod(deps, uid))?.verdict ?? record.verdict };
  return { ...judgement, record, snapshot, isUnheard, isStale: isUnheard && !hasAnswer };
}

const judged = new WeakMap<PodFacts, { config: Config; at: number; judgement: PoolJudgement }>();

/** The embedded table hands out the same records until they are written, so a pod is not judged for each pick of it. */
function judgeOnce(config: Config, facts: PodFacts, node: NodeFacts | undefined, at: number): PoolJudgement {
  const last = judged.get(facts);
  const holds = last?.config === config && last.judgement.node === node && last.at <= at;
  if (holds && at < (last.judgement.nextChangeAt ?? Infinity)) return last.judgement;
  const judgement = judgeInPool(config, facts, node, at);
  judged.set(facts, { config, at, judgement });
  return judgement;
}

function sharedRead(deps: Deps, facts: PodFacts): Promise<LiveRead> {
  const read = deps.staleReads.get(facts.uid) ?? tryReadPodLive(deps, facts);
  deps.staleReads.set(facts.uid, read, { noUpdateTTL: true });
  return read;
}
