import { poolFor } from '../../shared/config/pools.ts';
import type { Verdict } from '../../shared/contract.ts';
import type { Deps } from '../../shared/deps.ts';
import { KubeError } from '../../shared/errors.ts';
import type { PodSighting } from '../../shared/facts/observe.ts';
import type { NodeFacts, PodRef } from '../../shared/facts/types.ts';
import { compareVersions } from '../../shared/facts/version.ts';
import { createdAtOf, PARTITIONS } from '../../shared/store/filings.ts';
import type { PodRecord } from '../../shared/store/records.ts';
import { type Assessment, assess, trustedTime } from '../../shared/tracking/assess.ts';
import { readStatus } from '../../shared/tracking/freshness.ts';
import { sightPod } from '../../shared/tracking/live.ts';
import { observe } from '../../shared/tracking/pods.ts';
import { nodeNameIn } from '../../shared/verdict/case.ts';

export type Judged = PodRecord & { verdict: Verdict };
export type Listen = (topic: string) => void;

const NAMESAKES = 6;

export const isJudged = (record: PodRecord | undefined): record is Judged => record?.verdict !== undefined;

/** Creation times have whole seconds, so quick namesakes are told apart by which is left, and then by version. */
const byAge = (a: Judged, b: Judged) =>
  createdAtOf(a) - createdAtOf(b) ||
  Number(b.verdict.state === 'gone') - Number(a.verdict.state === 'gone') ||
  (a.facts.newest && b.facts.newest ? compareVersions(a.facts.newest, b.facts.newest) : 0);

/** The latest pods to bear a name, oldest first; or only the one with that UID. */
export async function podsNamed(
  { store }: Deps,
  { namespace, name }: Omit<PodRef, 'uid'>,
  uid?: string,
): Promise<Judged[]> {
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

export interface Fresh extends Assessment {
  node: NodeFacts | undefined;
}

/** Judges afresh, from the pod's record and a consistent read of its node's. A gone pod keeps the verdict it had. */
export async function judgeAfresh(deps: Deps, record: Judged, listen?: Listen): Promise<Fresh> {
  const { store, config, clock } = deps;
  const nodeName = nodeNameIn(record.facts);
  if (nodeName) listen?.(store.nodes.topic(nodeName));
  const [status, stored] = await Promise.all([
    readStatus(deps),
    nodeName ? store.nodes.get(nodeName) : undefined,
  ]);
  const assessment = assess(config, record.facts, stored?.facts, trustedTime(record, status, clock.now()));
  return {
    ...assessment,
    verdict: record.verdict.state === 'gone' ? record.verdict : assessment.verdict,
    node: stored?.facts,
  };
}

export const UNREACHABLE = 'unreachable' as const;

export const trySight = (
  deps: Deps,
  ref: Omit<PodRef, 'uid'>,
): Promise<PodSighting | undefined | typeof UNREACHABLE> =>
  sightPod(deps, ref).catch((error) => (error instanceof KubeError ? UNREACHABLE : Promise.reject(error)));

/** Brings the table up to a live read at once, for a caller that is about to go by the table. */
export async function catchUp(deps: Deps, sighting: PodSighting): Promise<PodRecord | undefined> {
  const record = await deps.store.pods.get(sighting.ref.uid);
  if (record?.facts.newest?.digest === sighting.digest) return record;
  return record?.facts.newest || poolFor(deps.config.pools, sighting.ref.namespace, sighting.pod.labels)
    ? observe(deps, sighting)
    : undefined;
}
