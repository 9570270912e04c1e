import * as z from 'zod';
import { statusOf } from '../../../shared/domain/freshness.ts';
import { isoOrNull } from '../../../shared/lib/time.ts';
import { withLease } from '../../../shared/services/leases.ts';
import { picking } from '../http/inputs.ts';
import { poolOf, route } from '../routing/route.ts';
import { pick } from './pick.ts';

/** The POST is for an `exclude` that is too long for a URL. */
export const pickRoutes = (['GET', 'POST'] as const).map((method) =>
  route({
    endpoint: `${method} /v1/pools/{pool}/select`,
    summary: 'A pod that is not dying.',
    needs: 'use',
    input: z.strictObject(picking),
    response: 'Selection',
    handle: ({ api, input, params, waiting }) =>
      pick(api, poolOf(api, params.pool), input, waiting, async (api, { verdict, snapshot }) => ({
        pod: await withLease(api, verdict),
        confirmed: snapshot !== undefined,
        observedAt: isoOrNull(snapshot?.stamp.at ?? statusOf(await api.status.read(), verdict).contactAt),
      })),
  }),
);
