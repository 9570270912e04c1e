import { randomBytes } from 'node:crypto';
import type { InstallationRecord } from '../domain/records/watcher.ts';
import { lazy } from '../lib/concurrency.ts';
import { digest } from '../lib/digest.ts';
import type { Clock } from '../ports/clock.ts';
import { SINGLETON_ID } from '../store/keys.ts';
import type { Store } from '../store/store.ts';

/** The id follows from where the table is, so an installation that has lost its data still knows its own marks. */
export const installationOf = (store: Store, place: string, clock: Clock) =>
  lazy(async (): Promise<InstallationRecord> => {
    const fresh = {
      id: digest(place).slice(0, 10),
      key: randomBytes(32).toString('base64'),
      createdAt: clock.now(),
    };
    const { after = fresh } = await store.installation.update(SINGLETON_ID, (old) => old ?? fresh);
    return after;
  });
