import * as z from 'zod';
import type { CauseKind, Tile } from '../../../shared/contract.ts';
import { statusIn } from '../../../shared/domain/freshness.ts';
import { isInTrouble } from '../../../shared/domain/pod/trouble.ts';
import { covers, onlyNamespaceOf } from '../../../shared/domain/settings/pools.ts';
import type { Pool } from '../../../shared/domain/settings/types.ts';
import { isOver } from '../../../shared/domain/verdict/outcome.ts';
import { compareText } from '../../../shared/lib/text.ts';
import { formatDuration, HOUR, isoOrNull } from '../../../shared/lib/time.ts';
import { reachOf } from '../access/authorize.ts';
import type { Caller } from '../access/caller.ts';
import type { Narrowing, Reach } from '../http/inputs.ts';
import { causes, isWithin, name, narrowing, since } from '../http/inputs.ts';
import { fitting, pageOf } from '../http/paging.ts';
import type { Api } from '../pools/caches.ts';
import { countStates } from '../pools/pool-cache.ts';
import { poolOf, route } from '../routing/route.ts';
import { byName, byTrouble, freeIn, hasCause, listPods, podFilters, presentPods } from './listing.ts';

const MAX_TILES = 20_000;
const MAX_GONE_COUNTED = 1000;
const { order, placeholders } = podFilters.shape;

async function countsOf(api: Api, pool: Pool, filter: Narrowing & { cause?: CauseKind[] }, since: number) {
  const [present, isFree, gone] = await Promise.all([
    presentPods(api, pool, filter),
    freeIn(api, pool),
    pageOf([api.store.pods.goneSince(pool.name, since)], {
      limit: MAX_GONE_COUNTED,
      keep: (pod) => isWithin(filter, pod) && hasCause(filter.cause, pod.cause),
    }),
  ]);
  return {
    counts: { ...countStates(present), gone: gone.ids.length },
    goneTruncated: gone.cursor !== null,
    inTrouble: present.filter(isInTrouble).length,
    free: present.filter(isFree).length,
  };
}

/** The pools that the caller may read or use, each with only the namespaces in which it may. */
export async function poolsSeenBy(
  api: Api,
  caller: Caller,
  { namespaces: readable }: Reach,
): Promise<Pool[]> {
  if (!readable) return api.config.pools;
  const seen = api.config.pools.map(async (pool) => {
    const { namespaces: usable } = await reachOf(api, caller, 'use', [pool]);
    if (!usable) return pool;
    const namespaces = [...new Set([...readable, ...usable])].filter((namespace) => covers(pool, namespace));
    return namespaces.length > 0 ? { ...pool, namespaces } : [];
  });
  return (await Promise.all(seen)).flat();
}

export const poolRoutes = [
  route({
    endpoint: 'GET /v1/pools',
    summary: 'The pools, with their pods counted by state.',
    needs: 'read',
    input: z.strictObject({
      ...narrowing,
      node: name.optional(),
      cause: causes.optional(),
      placeholders,
      since: since.optional().describe('From when gone pods are counted; 1h by default.'),
    }),
    response: 'Pools',
    handle: async ({ api, input, caller }) => {
      const status = await api.status.read();
      const now = api.clock.now();

      const pools = (await poolsSeenBy(api, caller, input)).map(async (pool) => ({
        name: pool.name,
        namespace: onlyNamespaceOf(pool) ?? pool.namespaces,
        selector: pool.selectorText,
        preset: pool.preset,
        port: pool.port,
        reapMode: pool.reap.mode,
        holdDrains: pool.holdDrains === undefined ? null : formatDuration(pool.holdDrains),
        ...(await countsOf(api, pool, input, input.since?.(now) ?? now - HOUR)),
        observedAt: isoOrNull(statusIn(status, (namespace) => covers(pool, namespace)).contactAt),
      }));
      return { pools: await Promise.all(pools), mayOperate: await caller.may('operate') };
    },
  }),

  route({
    endpoint: 'GET /v1/pools/{pool}/pods',
    summary: "A pool's pods: by name, then any that are gone, newest first.",
    needs: 'read',
    input: podFilters,
    response: 'Pods',
    handle: ({ api, input, params }) => listPods(api, [poolOf(api, params.pool)], input),
  }),

  route({
    endpoint: 'GET /v1/pods',
    summary: 'The pods of every pool: those that exist, then any that are gone.',
    needs: 'read',
    input: podFilters.extend({ pool: z.string().optional() }),
    response: 'Pods',
    handle: ({ api, input }) =>
      listPods(api, input.pool ? [poolOf(api, input.pool)] : api.config.pools, input),
  }),

  route({
    endpoint: 'GET /v1/pools/{pool}/tiles',
    summary: 'Every pod of a pool that exists, in brief.',
    needs: 'read',
    input: z.strictObject({ ...narrowing, order, placeholders }),
    response: 'Tiles',
    handle: async ({ api, input, params }) => {
      const pool = poolOf(api, params.pool);
      const [pods, leases] = await Promise.all([
        presentPods(api, pool, input),
        api.poolCaches.of(pool.name).leaseCounts.read(),
      ]);
      const keyOf = input.order === 'trouble' ? byTrouble : byName;
      const tiles = pods
        .map((pod) => ({ pod, key: keyOf(pod) }))
        .sort((a, b) => compareText(a.key, b.key))
        .slice(0, MAX_TILES)
        .map(({ pod }): Tile => {
          const { namespace, name, uid, node, state, cause, atRisk, job, team } = pod;
          const isLeased = pod.work === 'none' && leases.has(uid) && !isOver(state) && state !== 'lost';
          const work = isLeased ? 'running' : pod.work;
          return { namespace, name, uid, node, state, cause, atRisk, job, team, work };
        });
      const listed = fitting(tiles);
      return { tiles: listed, truncated: pods.length > listed.length };
    },
  }),
];
