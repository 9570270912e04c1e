import * as z from 'zod';
import type { CauseKind } from '../../../shared/contract.ts';
import { statusIn } from '../../../shared/domain/freshness.ts';
import type { PodSummary } from '../../../shared/domain/records/pod.ts';
import { covers, onlyNamespaceOf } from '../../../shared/domain/settings/pools.ts';
import type { Pool } from '../../../shared/domain/settings/types.ts';
import { isDoomed } from '../../../shared/domain/verdict/outcome.ts';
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
import { hasCause, listPods, podFilters } from './listing.ts';

const MAX_TILES = 20_000;
const MAX_GONE_COUNTED = 1000;

async function countsOf(
  api: Api,
  pool: Pool,
  filter: Narrowing & { cause?: CauseKind[] },
  goneSince: number,
) {
  const { pods } = api.store;
  const keep = (pod: PodSummary) => isWithin(filter, pod) && hasCause(filter.cause, pod.cause);
  const counted = { limit: MAX_GONE_COUNTED, keep };
  const [live, missing, gone] = await Promise.all([
    api.poolCaches.pods(pool.name, true),
    pageOf(filter.cause?.includes('not-created') ? [pods.missingIn(pool.name)] : [], counted),
    pageOf([pods.goneSince(pool.name, goneSince)], counted),
  ]);
  return {
    counts: { ...countStates([...live.filter(keep), ...missing.values]), gone: gone.ids.length },
    goneTruncated: gone.cursor !== null,
  };
}

function troubleOf({ state, atRisk }: PodSummary): number {
  if (state === 'succeeded') return -1;
  if (isDoomed(state) && state !== 'terminating') return 2;
  return Number(state !== 'ready' || atRisk);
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
    input: z.strictObject({ ...narrowing, order: z.enum(['name', 'trouble']).default('name') }),
    response: 'Tiles',
    handle: async ({ api, input, params }) => {
      const pods = (await api.poolCaches.pods(poolOf(api, params.pool).name)).filter((pod) =>
        isWithin(input, pod),
      );
      pods.sort((a, b) => compareText(a.namespace, b.namespace) || compareText(a.name, b.name));
      if (input.order === 'trouble') pods.sort((a, b) => troubleOf(b) - troubleOf(a));
      const tiles = pods.slice(0, MAX_TILES).map(({ namespace, name, uid, node, state, cause, atRisk }) => ({
        namespace,
        name,
        uid,
        node,
        state,
        cause,
        atRisk,
      }));
      const listed = fitting(tiles);
      return { tiles: listed, truncated: pods.length > listed.length };
    },
  }),
];
