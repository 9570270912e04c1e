import type { Brake } from '../../shared/contract.ts';
import type { Content } from '../dom.ts';
import { notice } from './parts.ts';
import type { Scene } from './scene.ts';
import { localTime, sentence } from './time.ts';

/** The breaker, the pauses and the silences that bear on the chosen pools. */
export function brakes({ filters, status: { reaper, alerts } }: Scene): Content {
  const notices = (title: string, all: Brake[]) =>
    all
      .filter(({ pool }) => !pool || !filters.pool || pool === filters.pool)
      .map(({ pool, until }) =>
        notice(
          'warn',
          title,
          `for ${pool ?? 'every pool'}, until ${until ? localTime(until) : 'further notice'}.`,
        ),
      );
  return [
    reaper.breaker && notice('warn', 'The reaper has stopped itself.', sentence(reaper.breaker)),
    notices('Reaping is paused', reaper.pauses),
    notices('Alerts are silenced', alerts.silences),
  ];
}
