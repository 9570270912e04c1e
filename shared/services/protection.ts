import { resourceVersionOf } from '../domain/facts/project-common.ts';
import { podRefOf } from '../domain/facts/project-pod.ts';
import type { PodRef } from '../domain/facts/types.ts';
import { activeLeaseCount } from '../domain/leases/entries.ts';
import { protectionPatch } from '../domain/leases/protection.ts';
import type { LeasesRecord } from '../domain/records/lease.ts';
import { poolNamed } from '../domain/settings/pools.ts';
import { isInterrupted } from '../domain/verdict/node-risk.ts';
import { ContentionError, hasKubeStatus } from '../lib/errors.ts';
import { object, string } from '../lib/json.ts';
import type { Deps } from './deps.ts';
import { enqueue } from './enqueue.ts';

const ATTEMPTS = 6;

/** Makes the pod's annotations match its leases. If that fails the record stays due, and the sweep asks again. */
export const syncProtection = (deps: Deps, record: LeasesRecord): Promise<void> =>
  annotateUntilSettled(deps, record).catch((error) =>
    deps.log.warn(
      'cannot update the annotations of a leased pod',
      { pod: `${record.pod.namespace}/${record.pod.name}` },
      error,
    ),
  );

/** For a pod whose node has been interrupted. */
export async function reviewProtection(deps: Deps, uid: string): Promise<void> {
  const { after } = await deps.store.leases.update(uid, (leases) =>
    leases?.protection === 'applied' ? { ...leases, protection: 'owed' } : undefined,
  );
  if (after?.protection === 'owed') await enqueue(deps, 'reap', { type: 'leases', id: uid });
}

/** It looks again after each patch, since a lease may have come or gone. */
async function annotateUntilSettled(deps: Deps, record: LeasesRecord): Promise<void> {
  const { store, config, clock } = deps;
  const isWanted = (leases: LeasesRecord) =>
    poolNamed(config, leases.pool)?.protect === true && activeLeaseCount(leases, clock.now()) > 0;
  let wanted = isWanted(record);
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    if (!(await annotate(deps, record.pod, wanted))) continue;
    const applied = wanted;
    const { after } = await store.leases.update(record.pod.uid, (leases) => {
      const settled = applied ? 'applied' : undefined;
      return leases && { ...leases, protection: isWanted(leases) === applied ? settled : 'owed' };
    });
    if (after?.protection !== 'owed') return;
    wanted = isWanted(after);
  }
  throw new ContentionError(`the annotations of ${record.pod.namespace}/${record.pod.name} kept changing`);
}

/** False if the pod changed under the patch. */
async function annotate({ cluster, nodes, clock }: Deps, pod: PodRef, wanted: boolean): Promise<boolean> {
  const raw = await cluster.getPod(pod.namespace, pod.name);
  if (!raw || podRefOf(raw).uid !== pod.uid) return true;
  // Protection cannot save an interrupted node. It would only cost the pod its SIGTERM.
  const protects = wanted && !isInterrupted(await nodes.read(string(object(raw.spec).nodeName)), clock.now());
  const patch = protectionPatch(object(object(raw.metadata).annotations), protects);
  try {
    if (patch) await cluster.annotatePod(pod, resourceVersionOf(raw), patch);
    return true;
  } catch (error) {
    if (hasKubeStatus(error, 404, 409)) return false;
    throw error;
  }
}
