import { resourceVersionOf } from '../../../shared/domain/facts/project-common.ts';
import { judgeJob } from '../../../shared/domain/jobs/job-verdict.ts';
import { hasGivenUp } from '../../../shared/domain/owners/events.ts';
import { observeOwner } from '../../../shared/domain/owners/kinds/all.ts';
import { isJudged } from '../../../shared/domain/records/pod.ts';
import { covers, poolFor } from '../../../shared/domain/settings/pools.ts';
import type { PodName } from '../../../shared/domain/snapshots/types.ts';
import { hasKubeStatus, KubeError } from '../../../shared/lib/errors.ts';
import type { Deps } from '../../../shared/services/deps.ts';
import {
  applyOwnerObservation,
  findCulprit,
  judgeWithOwner,
  podsOf,
} from '../../../shared/services/owners.ts';
import { fitting } from '../http/paging.ts';
import { ApiError } from '../http/problem.ts';
import type { Listen } from '../waiting/wait.ts';

const MAX_SAME_NAME_JOBS = 4;
const MAX_PODS_LISTED = 1000;

/**
 * Brings the table up to the Job that bears the name now, and returns its UID. Null for none, and undefined if the
 * cluster cannot say. The watch of Jobs may be failing with no other sign, so each request asks.
 */
export async function readJobLive(
  deps: Deps,
  { namespace, name }: PodName,
): Promise<string | null | undefined> {
  const { config, cluster, store, clock } = deps;
  const notInPool = () =>
    new ApiError(
      'job-not-in-pool',
      `The pods of a Job ${namespace}/${name} would be in no pool, so podvigil does not follow it.`,
    );
  if (!config.pools.some((pool) => covers(pool, namespace))) throw notInPool();
  const raw = await cluster.getJob(namespace, name).then(
    (found) => found ?? null,
    (error) => {
      if (hasKubeStatus(error, 403))
        throw new ApiError(
          'jobs-not-readable',
          `podvigil may not read the Jobs of namespace ${namespace}. "podvigil doctor" says how to let it.`,
        );
      return error instanceof KubeError ? undefined : Promise.reject(error);
    },
  );
  if (!raw) return raw;

  const stamp = {
    epoch: (await deps.status.read()).heartbeat?.epoch ?? 0,
    rv: resourceVersionOf(raw),
    at: clock.now(),
  };
  const [observation] = observeOwner('Job', raw, stamp, config.pools);
  if (!observation || !poolFor(config.pools, namespace, observation.snapshot?.template?.labels ?? {}))
    throw notInPool();
  const { id } = observation.owner;
  if ((await store.owners.get(id))?.facts.objects.Job?.digest !== observation.digest)
    await applyOwnerObservation(deps, observation);
  return id;
}

/** The UIDs of the Jobs that bear or lately bore a name, newest first. */
export async function jobsNamed({ store }: Deps, ref: PodName): Promise<string[]> {
  return (await store.owners.jobsNamed(ref).page(undefined, MAX_SAME_NAME_JOBS)).rows.map(({ id }) => id);
}

/** `isGone`: the cluster no longer has it, whatever the table has heard. */
export async function readJob(deps: Deps, ref: PodName, uid: string, isGone = false, listen?: Listen) {
  const { store, clock } = deps;
  listen?.(store.owners.channel(uid));
  for (const collection of [store.links, store.pods]) listen?.(collection.channel(uid), { local: true });
  const owner = (await store.owners.get(uid))?.facts;
  const known = owner?.objects.Job;
  // The UID may come from the caller, who was authorised only for the name.
  if (owner?.namespace !== ref.namespace || owner.name !== ref.name || !known?.snapshot) return undefined;
  const [stored, missing] = await Promise.all([podsOf(deps, uid), store.pods.get(uid)]);
  const blamed = {
    ...owner,
    culprit: (hasGivenUp(owner) && (await findCulprit(deps, owner, stored))) || owner.culprit,
  };
  const pods = await judgeWithOwner(deps, blamed, stored);
  for (const { verdict } of pods)
    if (verdict.state !== 'gone') listen?.(store.pods.channel(verdict.uid), { local: true });
  if (isJudged(missing) && missing.verdict.pool !== null) pods.push(missing);
  const judged = judgeJob({ owner: blamed, job: known.snapshot, pods, now: clock.now(), isGone });
  const listed = fitting(judged.verdict.pods.slice(0, MAX_PODS_LISTED));
  const truncated = listed.length < pods.length || undefined;
  return { ...judged, verdict: { ...judged.verdict, pods: listed, truncated }, known };
}
