import * as z from 'zod';
import { statusOf } from '../../../shared/domain/freshness.ts';
import { isoOrNull } from '../../../shared/lib/time.ts';
import { picking } from '../http/inputs.ts';
import { poolOf, route } from '../http/route.ts';
import { pick } from './pick.ts';

export const pickRoutes = [
  route({
    endpoint: 'GET /v1/pools/{pool}/select',
    summary: 'A pod that is not dying.',
    needs: 'use',
    input: z.strictObject(picking),
    response: 'Selection',
    handle: ({ api, input, params, signal }) =>
      pick(api, poolOf(api, params.pool), input, signal, async ({ verdict, snapshot }) => ({
        pod: verdict,
        confirmed: snapshot !== undefined,
        observedAt: isoOrNull(snapshot?.stamp.at ?? statusOf(await api.status.read(), verdict).contactAt),
      })),
  }),
];
