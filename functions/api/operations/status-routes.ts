import * as z from 'zod';
import { isCaughtUp } from '../../../shared/domain/freshness.ts';
import type { Brakes } from '../../../shared/domain/pauses.ts';
import { isPausedAnywhere } from '../../../shared/domain/pauses.ts';
import { formatDuration, iso, isoOrNull, SECOND } from '../../../shared/lib/time.ts';
import { VERSION } from '../../../shared/lib/version.ts';
import { readCiSystems } from '../../../shared/services/ci-status.ts';
import { readBrakes, readReaperState } from '../../../shared/services/pauses.ts';
import { isInReach } from '../http/inputs.ts';
import { ApiError } from '../http/problem.ts';
import { poolsSeenBy } from '../pods/pool-routes.ts';
import { route } from '../routing/route.ts';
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
    endpoint: 'GET /servingz',
    summary: 'This replica can answer: it is not cut off from its database.',
    needs: 'anyone',
    input: z.object({}),
    response: 'Health',
    handle: async ({ api }) => {
      await api.store.changes.allHeard?.();
      return { status: 'ok' as const };
    },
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
    needs: 'read',
    input: z.strictObject({}),
    response: 'Status',
    handle: async ({ api, input, caller }) => {
      const seesAll = !input.namespaces || (await caller.may('operate'));
      const pools = (await poolsSeenBy(api, caller, input)).map(({ name }) => name);
      const seen = (brakes: Brakes) =>
        formatBrakes(brakes.filter(({ pool }) => seesAll || pool === null || pools.includes(pool)));
      const [status, reaper, silences, rerunPauses, systems] = await Promise.all([
        api.status.read(),
        readReaperState(api),
        readBrakes(api, 'alerts'),
        readBrakes(api, 'reruns'),
        seesAll ? readCiSystems(api) : [],
      ]);
      const skewMs = api.skew?.measured() ?? status.skewMs;
      // The reason may name any team's pool.
      const { error } = api.liveConfig;
      const configError = error && (seesAll ? error : 'The latest config was refused.');
      return {
        cluster: api.config.cluster,
        version: VERSION,
        now: iso(api.clock.now()),
        historyFor: formatDuration(api.config.historyFor),
        namespaces: input.namespaces ? [...input.namespaces] : null,
        caughtUp: isCaughtUp(status, api.clock.now()),
        observedAt: isoOrNull(status.contactAt),
        behind: (status.behind ?? [])
          .filter(({ namespace }) => seesAll || isInReach(input.namespaces, namespace))
          .map(({ namespace, reason, contactAt }) => ({
            namespace,
            reason,
            observedAt: isoOrNull(contactAt),
          })),
        clockSkewSeconds: skewMs === undefined ? null : Math.round(skewMs / SECOND),
        storageFault: api.storageFault?.() ?? null,
        config: { error: configError ?? null },
        nodes:
          seesAll && status.nodes ? { total: status.nodes.total, notReady: status.nodes.notReady } : null,
        reaper: {
          paused: isPausedAnywhere(reaper),
          breaker: (seesAll && reaper.breaker) || null,
          pauses: seen(reaper.pauses),
        },
        alerts: {
          sinks: seesAll ? api.config.alerts.map(({ name, type }) => ({ name, type })) : [],
          silences: seen(silences),
        },
        ci: {
          systems: systems.map(({ name, type, trouble }) => ({
            name,
            type,
            error: trouble?.answer ?? null,
            failingSince: isoOrNull(trouble?.since),
          })),
          pauses: seen(rerunPauses),
        },
      };
    },
  }),
];
