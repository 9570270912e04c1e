import { resourceVersionOf } from '../domain/facts/project-common.ts';
import { podRefOf } from '../domain/facts/project-pod.ts';
import type { PodRef } from '../domain/facts/types.ts';
import { noLeases, wantsProtection } from '../domain/leases/entries.ts';
import { BUSY_LABEL, protectionOf, protectionPatch } from '../domain/leases/protection.ts';
import type { LeasesRecord } from '../domain/records/lease.ts';
import type { PodRecord } from '../domain/records/pod.ts';
import { poolFor, poolNamed } from '../domain/settings/pools.ts';
import type { Pool } from '../domain/settings/types.ts';
import { isOver } from '../domain/verdict/judge.ts';
import { ContentionError, hasKubeStatus } from '../lib/errors.ts';
import { object, string } from '../lib/json.ts';
import type { Deps } from './deps.ts';
import { enqueue } from './enqueue.ts';

/** Keeps a pod's busy label and `protect` annotations in step with its leases. */

const ATTEMPTS = 6;

/** False if that failed. The record then stays due, and the sweep asks again. */
export const syncProtection = (deps: Deps, { pod }: LeasesRecord): Promise<boolean> =>
  // Patches of one pod that overlap would only make each other fail.
  deps
    .protecting(pod.uid, () => patchUntilSettled(deps, pod))
    .then(
      () => true,
      (error) => {
        deps.log.warn(
          'cannot update the label and annotations of a busy pod',
          { pod: `${pod.namespace}/${pod.name}` },
          error,
        );
        return false;
      },
    );

/** A pool may have been renamed since it granted them, and then the pod's labels say which it is. */
export async function poolOfLeases(
  { store, config }: Deps,
  { pool, pod }: LeasesRecord,
): Promise<Pool | undefined> {
  const named = poolNamed(config, pool);
  if (named) return named;
  const labels = (await store.pods.get(pod.uid))?.facts.newest?.pod.labels;
  return labels && poolFor(config.pools, pod.namespace, labels);
}

/** For a pod whose node has changed. */
export async function reviewProtection(deps: Deps, uid: string): Promise<void> {
  const { after } = await deps.store.leases.update(uid, (leases) =>
    leases?.protection === 'applied' ? { ...leases, protection: 'owed' } : undefined,
  );
  if (after?.protection === 'owed') await enqueue(deps, 'reap', { type: 'leases', id: uid });
}

/** Notes a runner's job, and a busy label that the table knows nothing of, such as one from before the data was lost. */
export async function noteBusyness(
  deps: Deps,
  before: PodRecord | undefined,
  after: PodRecord,
): Promise<void> {
  const { store, config, clock } = deps;
  const poolName = after.verdict?.pool ?? before?.verdict?.pool;
  if (!poolName) return;
  const hasJob =
    (poolNamed(config, after.verdict?.pool)?.holdDrains !== undefined && isRunningJob(after)) || undefined;
  const isLabelled = (record: PodRecord | undefined) =>
    BUSY_LABEL in (record?.facts.newest?.pod.labels ?? {});
  const gainedLabel = isLabelled(after) && !isLabelled(before);
  if (!gainedLabel && !hasJob && !isRunningJob(before)) return;

  const { uid, namespace, name } = after.facts;
  const edited = await store.leases.update(uid, (stored) => {
    const isStray = gainedLabel && !stored?.protection;
    if (!isStray && stored?.hasJob === hasJob) return undefined;
    const record = stored ?? noLeases({ uid, namespace, name }, poolName);
    return { ...record, hasJob, protection: 'owed', writtenAt: clock.now() };
  });
  if (edited.after !== edited.before) await enqueue(deps, 'reap', { type: 'leases', id: uid });
}

const isRunningJob = (record: PodRecord | undefined) =>
  record?.facts.fromOwners?.job !== undefined &&
  record.verdict !== undefined &&
  !isOver(record.verdict.state);

/** The leases are read after the pod, so a patch that a later lease has outdated fails on the pod's version. */
async function patchUntilSettled(deps: Deps, pod: PodRef): Promise<void> {
  const { store, cluster, clock } = deps;
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    if ((await store.leases.get(pod.uid))?.protection !== 'owed') return;
    const raw = await cluster.getPod(pod.namespace, pod.name);
    const nodeName = string(object(raw?.spec).nodeName);

    const [leases, node] = await Promise.all([
      store.leases.get(pod.uid),
      nodeName ? store.nodes.get(nodeName) : undefined,
    ]);
    if (!leases) return;
    const pool = await poolOfLeases(deps, leases);
    const isWanted = (record: LeasesRecord) => wantsProtection(record, pool);
    const wanted = isWanted(leases);
    const protection = protectionOf(wanted, pool, node, clock.now());
    const patch =
      raw && podRefOf(raw).uid === pod.uid && protectionPatch(object(raw.metadata), protection, clock.now());
    try {
      if (patch) await cluster.patchPod(pod, resourceVersionOf(raw), patch);
    } catch (error) {
      if (hasKubeStatus(error, 404, 409)) continue;
      throw error;
    }
    const { after } = await store.leases.update(pod.uid, (latest) =>
      latest && isWanted(latest) === wanted
        ? { ...latest, protection: wanted ? 'applied' : undefined, reviewAt: protection.until }
        : latest && { ...latest, protection: 'owed' },
    );
    if (after?.protection !== 'owed') return;
  }
  throw new ContentionError(`the leases of ${pod.namespace}/${pod.name} kept changing`);
}
