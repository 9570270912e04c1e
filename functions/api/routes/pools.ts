import * as z from 'zod';
import type { Pool } from '../../../shared/config/types.ts';
import { PARTITIONS } from '../../../shared/store/filings.ts';
import type { PodBrief } from '../../../shared/store/records.ts';
import { sortableTime } from '../../../shared/store/table.ts';
import { compareText } from '../../../shared/text.ts';
import { HOUR, isoOrNull } from '../../../shared/time.ts';
import { readStatus } from '../../../shared/tracking/freshness.ts';
import { causes, cursor, isWithin, limit, name, narrowing, picking, states } from '../inputs.ts';
import { pageOf } from '../paging.ts';
import { pick } from '../pick.ts';
import { countStates } from '../rosters.ts';
import { type Api, poolOf, route } from '../route.ts';

const MOST_TILES = 20_000;
const MOST_GONE_COUNTED = 1000;

async function countsOf(api: Api, pool: Pool, keep: (pod: PodBrief) => boolean) {
  const lately = {
    partition: PARTITIONS.gone(pool.name),
    newestFirst: true,
    above: sortableTime(api.clock.now() - HOUR),
  };
  const [live, gone] = await Promise.all([
    api.rosters.pods(pool.name, true),
    pageOf(api.store, { parts: [lately], limit: MOST_GONE_COUNTED, keep }),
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
      const keep = (pod: Omit<PodBrief, 'uid' | 'name' | 'createdAt' | 'selectable' | 'atRisk' | 'digest'>) =>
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
      const pods = (await api.rosters.pods(poolOf(api, params.pool).name)).filter((pod) =>
        isWithin(input, pod),
      );
      pods.sort((a, b) => compareText(a.namespace, b.namespace) || compareText(a.name, b.name));
      const tiles = pods.slice(0, MOST_TILES).map(({ namespace, name, uid, node, state, cause, atRisk }) => ({
        namespace,
        name,
        uid,
        node,
        state,
        cause,
        atRisk,
      }));
      return { tiles, truncated: pods.length > MOST_TILES };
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
      pick(api, poolOf(api, params.pool), input, signal, async ({ verdict, sighting, observedAt }) => ({
        pod: verdict,
        confirmed: sighting !== undefined,
        observedAt,
      })),
  ),
];
