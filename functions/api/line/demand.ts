import type { Demand } from '../../../shared/contract.ts';
import { excludeEachOther } from '../../../shared/domain/labels/selector.ts';
import type { Ticket } from '../../../shared/domain/records/ticket.ts';
import type { Pool } from '../../../shared/domain/settings/types.ts';
import { EVERYWHERE } from '../access/authorize.ts';
import type { Narrowing } from '../http/inputs.ts';
import { isWithin } from '../http/inputs.ts';
import type { Api } from '../pools/caches.ts';
import type { Standing } from '../pools/line.ts';

/** What a pool is asked for, from the caches alone. */
export async function demandOf(api: Api, pool: Pool, narrowing: Narrowing = EVERYWHERE): Promise<Demand> {
  const cache = api.poolCaches.of(pool.name);
  const [pods, counts, standing] = await Promise.all([
    cache.pods.read(true),
    cache.leaseCounts.read(true),
    api.poolCaches.lineOf(pool).read(true),
  ]);
  let [leases, selectable] = [0, 0];
  for (const { pod } of pods.values()) {
    if (!isWithin(narrowing, pod)) continue;
    leases += counts.get(pod.uid) ?? 0;
    selectable += Number(pod.selectable);
  }
  const waiting = waitingWithin(standing, pool, narrowing).length;
  return {
    leases,
    waiting,
    selectable,
    desiredPods: Math.ceil((leases + waiting) / (pool.maxLeasesPerPod ?? 1)),
  };
}

/** Whether demand for the pods of these namespaces could use one of the namespace that was named, and none that the caller may not see. */
export function isDemandWithin(
  wanted: readonly string[] | undefined,
  pool: Pool,
  { namespace, namespaces }: Narrowing,
): boolean {
  const usable = wanted ?? pool.namespaces;
  if (usable === '*') return !namespaces;
  return (
    (!namespace || usable.includes(namespace)) &&
    (!namespaces || usable.every((each) => namespaces.includes(each)))
  );
}

export const waitingWithin = ({ waiting }: Standing, pool: Pool, narrowing: Narrowing): Ticket[] =>
  waiting.filter(
    ({ namespace, namespaces, selector = [] }) =>
      !excludeEachOther(narrowing.selector ?? [], selector) &&
      isDemandWithin(namespace ? [namespace] : namespaces, pool, narrowing),
  );
