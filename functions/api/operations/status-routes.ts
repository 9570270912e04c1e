import * as z from 'zod';
import { isCaughtUp } from '../../../shared/domain/freshness.ts';
import { isPausedAnywhere } from '../../../shared/domain/pauses.ts';
import { isoOrNull, SECOND } from '../../../shared/lib/time.ts';
import { VERSION } from '../../../shared/lib/version.ts';
import { readBrakes, readReaperState } from '../../../shared/services/pauses.ts';
import { ApiError } from '../http/problem.ts';
import { route } from '../http/route.ts';
import { formatBrakes } from './brake-routes.ts';

export const statusRoutes = [
  route({
    endpoint: 'GET /healthz',
    summary: 'The process is alive.',
    needs: 'anyone',
    input: z.object({}),
    response: 'Health',
    handle: async () => ({ status: 'ok' as const }),
  }),

  route({
    endpoint: 'GET /readyz',
    summary: 'The table is caught up with the cluster.',
    needs: 'anyone',
    input: z.object({}),
    response: 'Health',
    handle: async ({ api }) => {
      if (isCaughtUp(await api.status.read(), api.clock.now())) return { status: 'ok' as const };
      const fault = api.storageFault?.();
      throw new ApiError(
        'not-ready',
        `The table is not caught up with the cluster${fault ? `: ${fault}` : ''}.`,
      );
    },
  }),

  route({
    endpoint: 'GET /v1/status',
    summary: 'How fresh the table is, and which brakes are on.',
    needs: 'client',
    input: z.strictObject({}),
    response: 'Status',
    handle: async ({ api }) => {
      const [status, reaper, silences] = await Promise.all([
        api.status.read(),
        readReaperState(api),
        readBrakes(api, 'alerts'),
      ]);
      const skewMs = api.skew?.measured() ?? status.skewMs;
      return {
        cluster: api.config.cluster,
        version: VERSION,
        caughtUp: isCaughtUp(status, api.clock.now()),
        observedAt: isoOrNull(status.contactAt),
        behind: (status.behind ?? []).map(({ namespace, reason, contactAt }) => ({
          namespace,
          reason,
          observedAt: isoOrNull(contactAt),
        })),
        clockSkewSeconds: skewMs === undefined ? null : Math.round(skewMs / SECOND),
        storageFault: api.storageFault?.() ?? null,
        nodes: status.nodes ? { total: status.nodes.total, notReady: status.nodes.notReady } : null,
        reaper: {
          paused: isPausedAnywhere(reaper),
          breaker: reaper.breaker ?? null,
          pauses: formatBrakes(reaper.pauses),
        },
        alerts: {
          sinks: api.config.alerts.map(({ name, type }) => ({ name, type })),
          silences: formatBrakes(silences),
        },
      };
    },
  }),
];
