import * as z from 'zod';
import { statusIn } from '../../../shared/domain/freshness.ts';
import type { PodPlacement, PodSummary } from '../../../shared/domain/records/pod.ts';
import { covers, onlyNamespaceOf } from '../../../shared/domain/settings/pools.ts';
import type { Pool } from '../../../shared/domain/settings/types.ts';
import { compareText } from '../../../shared/lib/text.ts';
import { HOUR, isoOrNull } from '../../../shared/lib/time.ts';
import type { Scope } from '../access/authorize.ts';
import { scopeOf } from '../access/authorize.ts';
import type { Caller } from '../access/caller.ts';
import { causes, cursor, isWithin, limit, name, narrowing, states } from '../http/inputs.ts';
import { pageOf } from '../http/paging.ts';
import { type Api, poolOf, route } from '../http/route.ts';
import { countStates } from '../picks/pool-cache.ts';

const MAX_TILES = 20_000;
const MAX_GONE_COUNTED = 1000;

async function countsOf(api: Api, pool: Pool, keep: (pod: PodSummary) => boolean) {
  const [live, gone] = await Promise.all([
    api.poolCaches.pods(pool.name, true),
    pageOf([api.store.pods.goneSince(pool.name, api.clock.now() - HOUR)], { limit: MAX_GONE_COUNTED, keep }),
  ]);
  return { ...countStates(live.filter(keep)), gone: gone.ids.length };
}

/** The pools that the caller may read or use, each with only the namespaces in which it may. */
export async function poolsSeenBy(
  api: Api,
  caller: Caller,
  { namespaces: readable }: Scope,
): Promise<Pool[]> {
  if (!readable) return api.config.pools;
  const seen = api.config.pools.map(async (pool) => {
    const { namespaces: usable } = await scopeOf(api, caller, 'use', [pool]);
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
    input: z.strictObject(narrowing),
    response: 'Pools',
    handle: async ({ api, input, caller }) => {
      const status = await api.status.read();
      const pools = (await poolsSeenBy(api, caller, input)).map(async (pool) => ({
        name: pool.name,
        namespace: onlyNamespaceOf(pool) ?? pool.namespaces,
        selector: pool.selectorText,
        preset: pool.preset,
        port: pool.port,
        reapMode: pool.reap.mode,
        counts: await countsOf(api, pool, (pod) => isWithin(input, pod)),
        observedAt: isoOrNull(statusIn(status, (namespace) => covers(pool, namespace)).contactAt),
      }));
      return { pools: await Promise.all(pools) };
    },
  }),

  route({
    endpoint: 'GET /v1/pools/{pool}/pods',
    summary: "A pool's pods: by name, then any that are gone, newest first.",
    needs: 'read',
    input: z.strictObject({
      ...narrowing,
      node: name.optional(),
      state: states.optional(),
      cause: causes.optional(),
      limit,
      cursor,
    }),
    response: 'Pods',
    handle: async ({ api, input, params }) => {
      const pool = poolOf(api, params.pool);
      const { state, cause } = input;
      const keep = (pod: PodPlacement & Pick<PodSummary, 'state' | 'cause'>) =>
        isWithin(input, pod) &&
        (state?.includes(pod.state) ?? pod.state !== 'gone') &&
        (!cause || cause.some((kind) => kind === pod.cause));
      const queries = [
        ...(state?.every((each) => each === 'gone') ? [] : [api.store.pods.liveIn(pool.name)]),
        ...(cause?.includes('not-created') ? [api.store.pods.missingIn(pool.name)] : []),
        ...(state?.includes('gone') ? [api.store.pods.goneSince(pool.name)] : []),
      ];
      const page = await pageOf<PodSummary>(queries, { ...input, keep });
      const verdicts = (await api.store.pods.getMany(page.ids)).flatMap(({ verdict }) => verdict ?? []);
      // The index may lag behind the records.
      return {
        pods: verdicts.filter(
          (pod) => pod.pool === pool.name && keep({ ...pod, cause: pod.cause?.kind ?? null }),
        ),
        cursor: page.cursor,
      };
    },
  }),

  route({
    endpoint: 'GET /v1/pools/{pool}/tiles',
    summary: 'Every pod of a pool that exists, in brief.',
    needs: 'read',
    input: z.strictObject(narrowing),
    response: 'Tiles',
    handle: async ({ api, input, params }) => {
      const pods = (await api.poolCaches.pods(poolOf(api, params.pool).name)).filter((pod) =>
        isWithin(input, pod),
      );
      pods.sort((a, b) => compareText(a.namespace, b.namespace) || compareText(a.name, b.name));
      const tiles = pods.slice(0, MAX_TILES).map(({ namespace, name, uid, node, state, cause, atRisk }) => ({
        namespace,
        name,
        uid,
        node,
        state,
        cause,
        atRisk,
      }));
      return { tiles, truncated: pods.length > MAX_TILES };
    },
  }),
];
