import type { Verdict } from '../../../shared/contract.ts';
import type { PodSnapshotObservation } from '../../../shared/domain/facts/observe.ts';
import type { NodeFacts, PodRef } from '../../../shared/domain/facts/types.ts';
import { compareVersions } from '../../../shared/domain/facts/version.ts';
import { judgeInPool, type PoolJudgement, trustedTime } from '../../../shared/domain/pod/judge-in-pool.ts';
import type { PodRecord } from '../../../shared/domain/records.ts';
import { poolFor } from '../../../shared/domain/settings/pools.ts';
import { nodeNameIn } from '../../../shared/domain/verdict/evidence.ts';
import { KubeError } from '../../../shared/lib/errors.ts';
import type { Deps } from '../../../shared/services/deps.ts';
import { readPodLive } from '../../../shared/services/live-read.ts';
import { applyObservation } from '../../../shared/services/pods.ts';
import { readStatus } from '../../../shared/services/status.ts';
import { createdAtOf, PARTITIONS } from '../../../shared/store/indexes.ts';

export type JudgedPodRecord = PodRecord & { verdict: Verdict };
export type Listen = (topic: string) => void;

const NAMESAKES = 6;

export const isJudged = (record: PodRecord | undefined): record is JudgedPodRecord =>
  record?.verdict !== undefined;

/** Creation times have whole seconds, so quick namesakes are told apart by which is left, and then by version. */
const byAge = (a: JudgedPodRecord, b: JudgedPodRecord) =>
  createdAtOf(a) - createdAtOf(b) ||
  Number(b.verdict.state === 'gone') - Number(a.verdict.state === 'gone') ||
  (a.facts.newest && b.facts.newest ? compareVersions(a.facts.newest, b.facts.newest) : 0);

/** The latest pods to bear a name, oldest first; or only the one with that UID. */
export async function podsNamed(
  { store }: Deps,
  { namespace, name }: Omit<PodRef, 'uid'>,
  uid?: string,
): Promise<JudgedPodRecord[]> {
  const uids = uid ? [uid] : [];
  if (!uid) {
    for await (const { id } of store.scan('name', PARTITIONS.named(namespace, name), {
      descending: true,
      limit: NAMESAKES,
    })) {
      if (uids.push(id) === NAMESAKES) break;
    }
  }
  const records = (await store.pods.getMany(uids)).filter(isJudged);
  return records.filter(({ facts }) => facts.namespace === namespace && facts.name === name).sort(byAge);
}

export interface CurrentJudgement extends PoolJudgement {
  node: NodeFacts | undefined;
}

/** Judges afresh, from the pod's record and a consistent read of its node's. A gone pod keeps the verdict it had. */
export async function rejudge(
  deps: Deps,
  record: JudgedPodRecord,
  listen?: Listen,
): Promise<CurrentJudgement> {
  const { store, config, clock } = deps;
  const nodeName = nodeNameIn(record.facts);
  if (nodeName) listen?.(store.nodes.topic(nodeName));
  const [status, stored] = await Promise.all([
    readStatus(deps),
    nodeName ? store.nodes.get(nodeName) : undefined,
  ]);
  const judgement = judgeInPool(
    config,
    record.facts,
    stored?.facts,
    trustedTime(record, status, clock.now()),
  );
  return {
    ...judgement,
    verdict: record.verdict.state === 'gone' ? record.verdict : judgement.verdict,
    node: stored?.facts,
  };
}

export const UNREACHABLE = 'unreachable' as const;

export const trySight = (
  deps: Deps,
  ref: Omit<PodRef, 'uid'>,
): Promise<PodSnapshotObservation | undefined | typeof UNREACHABLE> =>
  readPodLive(deps, ref).catch((error) => (error instanceof KubeError ? UNREACHABLE : Promise.reject(error)));

/** Brings the table up to a live read at once, for a caller that is about to go by the table. */
export async function catchUp(deps: Deps, snapshot: PodSnapshotObservation): Promise<PodRecord | undefined> {
  const record = await deps.store.pods.get(snapshot.ref.uid);
  if (record?.facts.newest?.digest === snapshot.digest) return record;
  return record?.facts.newest || poolFor(deps.config.pools, snapshot.ref.namespace, snapshot.pod.labels)
    ? applyObservation(deps, snapshot)
    : undefined;
}
