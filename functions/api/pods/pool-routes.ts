import * as z from 'zod';
import type { PodSummary } from '../../../shared/domain/records.ts';
import type { Pool } from '../../../shared/domain/settings/types.ts';
import { compareText } from '../../../shared/lib/text.ts';
import { HOUR, isoOrNull } from '../../../shared/lib/time.ts';
import { sortableTime } from '../../../shared/ports/table.ts';
import { readStatus } from '../../../shared/services/status.ts';
import { PARTITIONS } from '../../../shared/store/indexes.ts';
import { causes, cursor, isWithin, limit, name, narrowing, picking, states } from '../http/inputs.ts';
import { pageOf } from '../http/paging.ts';
import { type Api, poolOf, route } from '../http/route.ts';
import { pick } from '../picks/pick.ts';
import { countStates } from '../picks/pool-cache.ts';

const MAX_TILES = 20_000;
const MAX_GONE_COUNTED = 1000;

async function countsOf(api: Api, pool: Pool, keep: (pod: PodSummary) => boolean) {
  const lately = {
    partition: PARTITIONS.gone(pool.name),
    newestFirst: true,
    above: sortableTime(api.clock.now() - HOUR),
  };
  const [live, gone] = await Promise.all([
    api.poolCaches.pods(pool.name, true),
    pageOf(api.store, { parts: [lately], limit: MAX_GONE_COUNTED, keep }),
  ]);
  return { ...countStates(live.filter(keep)), gone: gone.found.length };
}

export const poolRoutes = [
  route(
    {
      method: 'GET',
      path: '/v1/pools',
      summary: 'The pools, with their pods counted by state.',
      needs: 'client',
      input: z.strictObject(narrowing),
      answer: 'Pools',
    },
    async ({ api, input }) => {
      const observedAt = isoOrNull((await readStatus(api)).contactAt);
      const pools = api.config.pools.map(async (pool) => ({
        name: pool.name,
        namespace: pool.namespaces.length === 1 ? pool.namespaces.toString() : pool.namespaces,
        selector: pool.selectorText,
        preset: pool.preset,
        reapMode: pool.reap.mode,
        counts: await countsOf(api, pool, (pod) => isWithin(input, pod)),
        observedAt,
      }));
      return { pools: await Promise.all(pools) };
    },
  ),

  route(
    {
      method: 'GET',
      path: '/v1/pools/{pool}/pods',
      summary: "A pool's pods: by name, then any that are gone, newest first.",
      needs: 'client',
      input: z.strictObject({
        ...narrowing,
        node: name.optional(),
        state: states.optional(),
        cause: causes.optional(),
        limit,
        cursor,
      }),
      answer: 'Pods',
    },
    async ({ api, input, params }) => {
      const pool = poolOf(api, params.pool);
      const { state, cause } = input;
      const keep = (
        pod: Omit<PodSummary, 'uid' | 'name' | 'createdAt' | 'selectable' | 'atRisk' | 'digest'>,
      ) =>
        isWithin(input, pod) &&
        (state?.includes(pod.state) ?? pod.state !== 'gone') &&
        (!cause || cause.some((kind) => kind === pod.cause));
      const parts = [
        ...(state?.every((each) => each === 'gone') ? [] : [{ partition: PARTITIONS.live(pool.name) }]),
        ...(state?.includes('gone') ? [{ partition: PARTITIONS.gone(pool.name), newestFirst: true }] : []),
      ];
      const page = await pageOf(api.store, { ...input, parts, keep });
      const verdicts = (await api.store.pods.getMany(page.found.map(({ id }) => id))).flatMap(
        ({ verdict }) => verdict ?? [],
      );
      // The index may lag behind the records.
      return {
        pods: verdicts.filter(
          (pod) => pod.pool === pool.name && keep({ ...pod, cause: pod.cause?.kind ?? null }),
        ),
        cursor: page.cursor,
      };
    },
  ),

  route(
    {
      method: 'GET',
      path: '/v1/pools/{pool}/tiles',
      summary: 'Every pod of a pool that exists, in brief.',
      needs: 'client',
      input: z.strictObject(narrowing),
      answer: 'Tiles',
    },
    async ({ api, input, params }) => {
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
  ),

  route(
    {
      method: 'GET',
      path: '/v1/pools/{pool}/select',
      summary: 'A pod that is not dying.',
      needs: 'client',
      input: z.strictObject(picking),
      answer: 'Selection',
    },
    ({ api, input, params, signal }) =>
      pick(api, poolOf(api, params.pool), input, signal, async ({ verdict, snapshot, observedAt }) => ({
        pod: verdict,
        confirmed: snapshot !== undefined,
        observedAt,
      })),
  ),
];
