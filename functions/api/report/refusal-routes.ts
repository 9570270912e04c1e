import * as z from 'zod';
import { suits } from '../../../shared/domain/leases/line.ts';
import { waitingWithin } from '../line/demand.ts';
import { refusalOf } from '../picks/refusal.ts';
import { presentPods } from '../pods/listing.ts';
import { poolOf, route } from '../routing/route.ts';

export const refusalRoutes = [
  route({
    endpoint: 'GET /v1/pools/{pool}/refusal',
    summary: 'Why the first in line has no pod, or with nobody in line, why a new request would get none.',
    needs: 'read',
    input: z.strictObject({}),
    response: 'Refusal',
    handle: async ({ api, input: { namespaces }, params }) => {
      const pool = poolOf(api, params.pool);
      const [line, free] = await Promise.all([
        api.poolCaches.lineOf(pool).read(true),
        presentPods(api, pool, { namespaces, free: true }),
      ]);
      const [first] = waitingWithin(line, pool, { namespaces });
      if (first?.uid)
        return { reason: 'The first in line asked for one pod by name, and waits for that one.' };
      const wanted = { ...first, namespaces: namespaces ?? first?.namespaces };
      if (free.some((pod) => suits(wanted, pod))) return { reason: null };
      return { reason: (await refusalOf(pool, api.poolCaches.of(pool.name), wanted, new Map())).message };
    },
  }),
];
