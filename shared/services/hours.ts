import type { Config } from '../domain/settings/types.ts';
import { DAY, HOUR, MINUTE } from '../lib/time.ts';
import type { Deps } from './deps.ts';

/** An index lags, so totals wait this long after the last change that they are known to miss. */
const SETTLES_WITHIN = MINUTE;

/** A day more than the history, so that a week is whole on the morning after it. */
export const reportKeptFor = ({ historyFor }: Config): number => historyFor + DAY;

export const addedUpAt = (hour: number, changedAt = hour): number =>
  Math.max(hour + HOUR, changedAt) + 2 * SETTLES_WITHIN;

/** Has an hour's totals worked out again. */
export async function outdate({ config, store, clock }: Deps, hour: number): Promise<void> {
  const now = clock.now();
  await store.hours.update(String(hour), (record) =>
    (record?.dueAt ?? 0) > now + SETTLES_WITHIN
      ? undefined
      : { dueAt: addedUpAt(hour, now), expiresAt: hour + HOUR + reportKeptFor(config) },
  );
}
