import type { LiveRead } from '../../../shared/domain/facts/observe.ts';
import type { JudgedPodRecord } from '../../../shared/domain/records/pod.ts';
import { createdAtOf, isJudged } from '../../../shared/domain/records/pod.ts';
import { covers } from '../../../shared/domain/settings/pools.ts';
import type { PodName } from '../../../shared/domain/snapshots/types.ts';
import { compareVersions } from '../../../shared/domain/snapshots/version.ts';
import type { Deps } from '../../../shared/services/deps.ts';
import { tryReadPodLive } from '../../../shared/services/live-read.ts';
import { reportLiveRead } from '../../../shared/services/verdicts.ts';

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
  const current = live.status === 'found' ? await reportLiveRead(deps, undefined, live.snapshot) : undefined;
  return { known, live, current: isJudged(current) ? current : undefined };
}
