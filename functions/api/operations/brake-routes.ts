import * as z from 'zod';
import type { Brake } from '../../../shared/contract.ts';
import type { BrakeName, Brakes } from '../../../shared/domain/pauses.ts';
import { stillOn } from '../../../shared/domain/pauses.ts';
import { duration } from '../../../shared/lib/duration-schema.ts';
import { iso, isoOrNull } from '../../../shared/lib/time.ts';
import type { Api } from '../pools/caches.ts';
import { poolOf, route } from '../routing/route.ts';

const pool = z.string().optional().describe('One pool; all of them by default.');

export const formatBrakes = (brakes: Brakes): Brake[] =>
  brakes.map(({ pool, since, until }) => ({ pool, since: iso(since), until: isoOrNull(until) }));

function routesFor(name: BrakeName, path: string, on: string, off: string) {
  const edit = async (api: Api, change: (brakes: Brakes, now: number) => Brakes) => {
    const { after } = await api.store.brakes.update(name, (record) => ({
      brakes: change(stillOn(record?.brakes ?? [], api.clock.now()), api.clock.now()),
    }));
    return { brakes: formatBrakes(after?.brakes ?? []) };
  };
  return [
    route({
      endpoint: `PUT ${path}`,
      summary: on,
      needs: 'operate',
      input: z.strictObject({
        pool,
        for: duration
          .refine((ms) => ms > 0, 'expected more than 0')
          .optional()
          .describe('How long; until it is lifted by default.'),
      }),
      response: 'Brakes',
      handle: async ({ api, input, caller }) => {
        const target = input.pool === undefined ? null : poolOf(api, input.pool).name;
        api.log.info(on, { pool: target, forMs: input.for, by: caller.name });
        return edit(api, (brakes, now) => [
          ...brakes.filter((brake) => brake.pool !== target),
          { pool: target, since: now, until: input.for && now + input.for },
        ]);
      },
    }),
    route({
      endpoint: `DELETE ${path}`,
      summary: off,
      needs: 'operate',
      input: z.strictObject({ pool }),
      response: 'Brakes',
      handle: async ({ api, input, caller }) => {
        // A brake may outlive its pool.
        const isOn = (await api.store.brakes.get(name))?.brakes.some((brake) => brake.pool === input.pool);
        const target = input.pool && (isOn ? input.pool : poolOf(api, input.pool).name);
        api.log.info(off, { pool: target, by: caller.name });
        return edit(api, (brakes) => (target ? brakes.filter((brake) => brake.pool !== target) : []));
      },
    }),
  ];
}

export const brakeRoutes = [
  ...routesFor('reaper', '/v1/reaper/pause', 'Pauses reaping.', 'Resumes reaping.'),
  ...routesFor('reruns', '/v1/reruns/pause', 'Pauses re-runs of CI jobs.', 'Resumes re-runs.'),
  ...routesFor('alerts', '/v1/alerts/silence', 'Silences alerts.', 'Ends a silence.'),
];
