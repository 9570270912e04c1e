import * as z from 'zod';
import type { Brake } from '../../../shared/contract.ts';
import { duration } from '../../../shared/lib/duration-schema.ts';
import { iso, isoOrNull } from '../../../shared/lib/time.ts';
import { VERSION } from '../../../shared/lib/version.ts';
import {
  type BrakeName,
  type Brakes,
  isPausedAnywhere,
  readBrakes,
  readReaperState,
  stillOn,
} from '../../../shared/services/pauses.ts';
import { isCaughtUp, readStatus } from '../../../shared/services/status.ts';
import { ApiError } from '../http/problem.ts';
import { type Api, poolOf, route } from '../http/route.ts';

const nothing = z.strictObject({});
const pool = z.string().optional().describe('One pool; all of them by default.');

const shown = (brakes: Brakes): Brake[] =>
  brakes.map(({ pool, since, until }) => ({ pool, since: iso(since), until: isoOrNull(until) }));

function brakeRoutes(name: BrakeName, path: string, on: string, off: string) {
  const edit = async (api: Api, change: (brakes: Brakes, now: number) => Brakes) => {
    const { after } = await api.store.brakes.update(name, (record) => ({
      brakes: change(stillOn(record?.brakes ?? [], api.clock.now()), api.clock.now()),
    }));
    return { brakes: shown(after?.brakes ?? []) };
  };
  return [
    route(
      {
        method: 'PUT',
        path,
        summary: on,
        needs: 'operator',
        input: z.strictObject({
          pool,
          for: duration
            .refine((ms) => ms > 0, 'expected more than 0')
            .optional()
            .describe('How long; until it is lifted by default.'),
        }),
        answer: 'Brakes',
      },
      async ({ api, input }) => {
        const target = input.pool === undefined ? null : poolOf(api, input.pool).name;
        api.log.info(on, { pool: target, forMs: input.for });
        return edit(api, (brakes, now) => [
          ...brakes.filter((brake) => brake.pool !== target),
          { pool: target, since: now, until: input.for && now + input.for },
        ]);
      },
    ),
    route(
      {
        method: 'DELETE',
        path,
        summary: off,
        needs: 'operator',
        input: z.strictObject({ pool }),
        answer: 'Brakes',
      },
      async ({ api, input }) => {
        const target = input.pool && poolOf(api, input.pool).name;
        api.log.info(off, { pool: target });
        return edit(api, (brakes) => (target ? brakes.filter((brake) => brake.pool !== target) : []));
      },
    ),
  ];
}

export const operatorRoutes = [
  route(
    {
      method: 'GET',
      path: '/healthz',
      summary: 'The process is alive.',
      needs: 'anyone',
      input: z.object({}),
      answer: 'Health',
    },
    async () => ({ status: 'ok' as const }),
  ),

  route(
    {
      method: 'GET',
      path: '/readyz',
      summary: 'The table is caught up with the cluster.',
      needs: 'anyone',
      input: z.object({}),
      answer: 'Health',
    },
    async ({ api }) => {
      if (isCaughtUp(await readStatus(api), api.clock.now())) return { status: 'ok' as const };
      throw new ApiError('not-ready', 'The table is not caught up with the cluster.');
    },
  ),

  route(
    {
      method: 'GET',
      path: '/v1/status',
      summary: 'How fresh the table is, and which brakes are on.',
      needs: 'client',
      input: nothing,
      answer: 'Status',
    },
    async ({ api }) => {
      const [status, reaper, silences] = await Promise.all([
        readStatus(api),
        readReaperState(api),
        readBrakes(api, 'alerts'),
      ]);
      return {
        cluster: api.config.cluster,
        version: VERSION,
        caughtUp: isCaughtUp(status, api.clock.now()),
        observedAt: isoOrNull(status.contactAt),
        nodes: status.nodes ? { total: status.nodes.total, notReady: status.nodes.notReady } : null,
        reaper: {
          paused: isPausedAnywhere(reaper),
          breaker: reaper.breaker ?? null,
          pauses: shown(reaper.pauses),
        },
        alerts: {
          sinks: api.config.alerts.map(({ name, type }) => ({ name, type })),
          silences: shown(silences),
        },
      };
    },
  ),

  ...brakeRoutes('reaper', '/v1/reaper/pause', 'Pauses reaping.', 'Resumes reaping.'),
  ...brakeRoutes('alerts', '/v1/alerts/silence', 'Silences alerts.', 'Ends a silence.'),
];
