import { messageOf, UsageError } from '../../lib/errors.ts';
import { SECOND } from '../../lib/time.ts';
import type { BackendAdapter, HostedBackend } from '../../ports/backend.ts';
import type { Clock } from '../../ports/clock.ts';
import type { Log } from '../../ports/log.ts';
import { inProcessBackend } from '../in-process-backend.ts';
import { type Address, addressFrom } from './address.ts';
import { Database } from './database.ts';
import { HeardIndexCache } from './heard-index-cache.ts';
import { Listener } from './listener.ts';
import { PostgresTable } from './postgres-table.ts';
import { migrate, SCHEMA_VERSION, survey } from './schema.ts';

/** An overlap of two watchers is harmless, so the leader is replaced after two missed renewals and not three. */
const TAKES_OVER_EARLY = 5 * SECOND;

/** A table that replicas share, and queues in each one's memory. */
export async function postgresBackend(address: Address, clock: Clock, log: Log): Promise<HostedBackend> {
  const database = new Database(address);
  const listener = new Listener(database);
  const table = new PostgresTable(database, () => listener.close());
  try {
    await migrate(database);
    await listener.allHeard();
  } catch (error) {
    await table.close();
    throw error instanceof UsageError
      ? error
      : new UsageError(
          `cannot use the database at ${address.place}: ${messageOf(error)}. Try podvigil doctor.`,
        );
  }

  const { hosting, setPaused } = inProcessBackend(
    {
      // Few at a time, since requests wait for the same connections.
      observationsPerBatch: 8,
      reapsAtOnce: 32,
      removeExpired: () => table.removeExpired(clock.now()),
      // This also finds out a listening connection that has died in silence.
      probe: () => listener.allHeard().then(resume, () => {}),
    },
    clock,
    log,
  );
  let isAway = false;
  let backAt = 0;
  const fields = { database: address.place };
  database.onFailure = (error) => {
    if (isAway) return;
    isAway = true;
    setPaused(true);
    // The open waits would hear nothing more. Their next read fails, and their clients can then ask another replica.
    listener.wakeAll();
    log.error('the database is away; nothing is stored, deleted or sent until it is back', fields, error);
  };
  const resume = () => {
    if (!isAway) return;
    backAt = clock.now();
    isAway = false;
    setPaused(false);
    log.info('the database is back', fields);
  };
  return {
    ...hosting,
    table,
    place: address.place,
    recoveredAt: () => (isAway ? clock.now() : backAt),
    changes: {
      pollDelay: () => Infinity,
      cache: (index) => new HeardIndexCache(index, listener),
      follow: (follower) => listener.follow(follower),
      allHeard: () => listener.allHeard(),
    },
    elector: { isVacant: (leader, now) => !leader || leader.expiresAt - TAKES_OVER_EARLY <= now },
  };
}

export const open: BackendAdapter['open'] = async ({ variables }, clock, log) =>
  postgresBackend(addressFrom(variables), clock, log);

async function surveyOf(database: Database) {
  const client = await database.connect();
  return survey(client).finally(() => client.end());
}

export const openTable: BackendAdapter['openTable'] = async ({ variables }, use) => {
  const address = addressFrom(variables);
  const database = new Database(address);
  try {
    if (use === 'write') await migrate(database);
    if ((await surveyOf(database)).version === 0) throw new UsageError("it holds no data of podvigil's");
  } catch (error) {
    throw new UsageError(`cannot use the database at ${address.place}: ${messageOf(error)}`);
  }
  return new PostgresTable(database);
};

export const check: BackendAdapter['check'] = async ({ variables }, trial) => {
  let place = 'postgres';
  try {
    const address = addressFrom(variables);
    place = `postgres at ${address.place}`;
    const { server, version, mayWrite } = await surveyOf(new Database(address));
    if (!mayWrite) {
      const detail = `${place}: this user cannot ${version === 0 ? 'create tables' : 'write the table'}`;
      return [{ detail, fix: 'Name the primary server, and a user that owns the database.' }];
    }
    const found = `${place}, PostgreSQL ${server}`;
    if (version < SCHEMA_VERSION)
      return [{ detail: `${found}; serve will ${version === 0 ? 'make' : 'migrate'} its schema` }];
    // With nothing to migrate this changes nothing, and it proves that LISTEN works.
    await trial((clock, log) => postgresBackend(address, clock, log));
    return [{ detail: `${found}, schema ${version}` }];
  } catch (error) {
    const fix = 'Check PODVIGIL_DATABASE_URL, and that the server lets this machine in.';
    return [{ detail: `${place}: ${messageOf(error)}`, fix, error }];
  }
};
