import { randomBytes } from 'node:crypto';
import type { InstallationRecord } from '../domain/records/watcher.ts';
import { lazy } from '../lib/concurrency.ts';
import { digest } from '../lib/digest.ts';
import type { Backend } from '../ports/backend.ts';
import type { Clock } from '../ports/clock.ts';
import { SINGLETON_ID } from '../store/keys.ts';
import type { Store } from '../store/store.ts';

/**
 * The id follows from where the table is, so an installation that has lost its data still knows its own marks. It is kept
 * through a move, but a copy gets its own, or it would take its original's marks off.
 */
export const installationOf = (store: Store, backend: Backend, cluster: string, clock: Clock) =>
  lazy(async (): Promise<InstallationRecord> => {
    const own = {
      id: digest(`${backend.place} ${cluster}`).slice(0, 10),
      madeFor: backend.identity ?? backend.place,
    };
    const fresh = { ...own, key: randomBytes(32).toString('base64'), createdAt: clock.now() };
    const { after = fresh } = await store.installation.update(SINGLETON_ID, (old) =>
      old?.madeFor === own.madeFor ? undefined : { ...(old ?? fresh), ...own },
    );
    return after;
  });
