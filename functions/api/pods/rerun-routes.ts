import * as z from 'zod';
import { cursor, isWithin, limit } from '../http/inputs.ts';
import { pageOf } from '../http/paging.ts';
import { poolOf, route } from '../routing/route.ts';
import { filters } from './history-routes.ts';

export const rerunRoutes = [
  route({
    endpoint: 'GET /v1/reruns',
    summary: 'For each CI job whose pod died, whether it is run again, and why. Newest first.',
    needs: 'read',
    input: z.strictObject({ ...filters, limit, cursor }),
    response: 'Reruns',
    handle: async ({ api: { store, clock }, api, input }) => {
      const pool = input.pool && poolOf(api, input.pool).name;
      const page = await pageOf([store.reruns.since(input.since?.(clock.now()))], {
        ...input,
        keep: (entry) => isWithin(input, entry) && (!pool || entry.pool === pool),
      });
      const entries = await store.reruns.getMany(page.ids);
      const pods = await store.pods.getEach(entries.map(({ uid }) => uid));
      const reruns = entries.flatMap(({ uid, decision, reason, url }) => {
        const pod = pods.get(uid)?.verdict;
        return pod ? { pod, decision, reason, url } : [];
      });
      return { reruns, cursor: page.cursor };
    },
  }),
];
