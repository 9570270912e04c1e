import { resourceVersionOf } from '../domain/facts/project-common.ts';
import { podRefOf } from '../domain/facts/project-pod.ts';
import type { PodRef } from '../domain/facts/types.ts';
import { activeLeaseCount } from '../domain/leases/entries.ts';
import type { LeasesRecord } from '../domain/records.ts';
import { poolNamed } from '../domain/settings/pools.ts';
import { ContentionError, hasKubeStatus } from '../lib/errors.ts';
import { type Json, object, string } from '../lib/json.ts';
import type { Deps } from './deps.ts';

const PROTECTIONS: Record<string, string> = {
  'controller.kubernetes.io/pod-deletion-cost': '2147483647',
  'karpenter.sh/do-not-disrupt': 'true',
  'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false',
};
/** Lists what podvigil added. It goes on in the same patch, so no crash can blur whose annotation is whose. */
const RECEIPT = 'podvigil.dev/protected';
const ATTEMPTS = 6;

/** The patch that protects a pod or stops doing so. Annotations that are someone else's stay as they are. */
function protectionPatch(annotations: Json, wanted: boolean): Record<string, string | null> | undefined {
  const ours = string(annotations[RECEIPT])?.split(',');
  if (wanted) {
    const missing = Object.entries(PROTECTIONS).filter(([key]) => !(key in annotations));
    if (missing.length === 0) return undefined;
    return {
      ...Object.fromEntries(missing),
      [RECEIPT]: [...new Set([...(ours ?? []), ...missing.map(([key]) => key)])].join(','),
    };
  }
  const untouched = ours?.filter(
    (key) => Object.hasOwn(PROTECTIONS, key) && annotations[key] === PROTECTIONS[key],
  );
  return untouched && Object.fromEntries([...untouched, RECEIPT].map((key) => [key, null]));
}

/** Makes the pod's annotations match its leases. It looks again afterwards, since a lease may have come or gone. */
export async function syncProtection(deps: Deps, record: LeasesRecord): Promise<void> {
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
async function annotate({ cluster }: Deps, pod: PodRef, wanted: boolean): Promise<boolean> {
  const raw = await cluster.getPod(pod.namespace, pod.name);
  if (!raw || podRefOf(raw).uid !== pod.uid) return true;
  const patch = protectionPatch(object(object(raw.metadata).annotations), wanted);
  try {
    if (patch) await cluster.annotatePod(pod, resourceVersionOf(raw), patch);
    return true;
  } catch (error) {
    if (hasKubeStatus(error, 404, 409)) return false;
    throw error;
  }
}
