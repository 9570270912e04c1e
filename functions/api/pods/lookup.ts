import type { PodSnapshotObservation } from '../../../shared/domain/facts/observe.ts';
import type { PodName } from '../../../shared/domain/facts/types.ts';
import { compareVersions } from '../../../shared/domain/facts/version.ts';
import { trustedTime } from '../../../shared/domain/freshness.ts';
import { isDoomedByTime } from '../../../shared/domain/pod/derive.ts';
import type { PoolJudgement } from '../../../shared/domain/pod/judge-in-pool.ts';
import type { JudgedPodRecord, PodRecord } from '../../../shared/domain/records/pod.ts';
import { createdAtOf, isJudged } from '../../../shared/domain/records/pod.ts';
import { covers, poolFor } from '../../../shared/domain/settings/pools.ts';
import { nodeNameIn } from '../../../shared/domain/verdict/evidence.ts';
import type { Deps } from '../../../shared/services/deps.ts';
import type { LiveRead } from '../../../shared/services/live-read.ts';
import { tryReadPodLive } from '../../../shared/services/live-read.ts';
import { applyObservation, recheckPod } from '../../../shared/services/pods.ts';
import type { Listen } from '../waits/long-poll.ts';
import { judgeAgain } from './judge-again.ts';

const MAX_SAME_NAME_PODS = 6;

/** Creation times have whole seconds, so pods that share a name and a second are told apart by which is left, and then by version. */
const byAge = (a: JudgedPodRecord, b: JudgedPodRecord) =>
  createdAtOf(a) - createdAtOf(b) ||
  Number(b.verdict.state === 'gone') - Number(a.verdict.state === 'gone') ||
  (a.facts.newest && b.facts.newest ? compareVersions(a.facts.newest, b.facts.newest) : 0);

/** The latest pods to bear a name, oldest first; or only the one with that UID. */
export async function podsNamed(
  { store }: Deps,
  { namespace, name }: PodName,
  uid?: string,
): Promise<JudgedPodRecord[]> {
  const uids = uid ? [uid] : [];
  if (!uid)
    for await (const { id } of store.pods.named({ namespace, name }).scan(undefined, MAX_SAME_NAME_PODS))
      if (uids.push(id) === MAX_SAME_NAME_PODS) break;
  const records = (await store.pods.getMany(uids)).filter(isJudged);
  return records
    .filter(({ facts }) => facts.namespace === namespace && facts.name === name && !facts.placeholder)
    .sort(byAge);
}

/** Judges again, from the pod's record and a consistent read of its node's. A gone pod keeps the verdict it had. */
export async function rejudge(deps: Deps, record: JudgedPodRecord, listen?: Listen): Promise<PoolJudgement> {
  const judgement = await judgeFromTable(deps, record, listen);
  if (!isDoomedByTime(record.verdict, judgement.verdict, 0, deps.clock.now())) return judgement;
  // A timer is late. Judging the record itself asks the cluster first.
  const rechecked = await recheckPod(deps, record.facts.uid);
  return isJudged(rechecked) ? judgeFromTable(deps, rechecked) : judgement;
}

async function judgeFromTable(deps: Deps, record: JudgedPodRecord, listen?: Listen): Promise<PoolJudgement> {
  const { store, config, clock } = deps;
  const nodeName = nodeNameIn(record.facts);
  if (nodeName) listen?.(store.nodes.channel(nodeName));
  const [status, stored] = await Promise.all([
    deps.status.read(),
    nodeName ? store.nodes.get(nodeName) : undefined,
  ]);
  const judgement = judgeAgain(config, record.facts, stored?.facts, trustedTime(record, status, clock.now()));
  return record.verdict.state === 'gone' ? { ...judgement, verdict: record.verdict } : judgement;
}

/** Brings the table up to a live read at once, for a caller that is about to go by the table. */
export async function catchUp(deps: Deps, snapshot: PodSnapshotObservation): Promise<PodRecord | undefined> {
  const record = await deps.store.pods.get(snapshot.ref.uid);
  if (record?.facts.newest?.digest === snapshot.digest) return record;
  return record?.facts.newest || poolFor(deps.config.pools, snapshot.ref.namespace, snapshot.pod.labels)
    ? applyObservation(deps, snapshot)
    : undefined;
}

/** All that the table and the cluster say of one pod name. */
export interface NameLookup {
  /** The stored pods of that name, oldest first. */
  known: JudgedPodRecord[];
  live: LiveRead;
  /** The record of the pod that the cluster has, unless that pod is in no pool. */
  current?: JudgedPodRecord;
}

export async function lookUpName(deps: Deps, pod: PodName, uid: string | undefined): Promise<NameLookup> {
  // The table is read first: a 404 says nothing of a pod that is stored after it.
  const known = await podsNamed(deps, pod, uid);
  const isWatched = deps.config.pools.some((pool) => covers(pool, pod.namespace));
  const live: LiveRead = isWatched ? await tryReadPodLive(deps, pod) : { status: 'unreachable' };
  const current = live.status === 'found' ? await catchUp(deps, live.snapshot) : undefined;
  return { known, live, current: isJudged(current) ? current : undefined };
}
