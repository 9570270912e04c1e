import { stderrLog } from '../../../server/lifetime.ts';
import { addressFrom } from '../../../shared/adapters/postgres/address.ts';
import { postgresBackend } from '../../../shared/adapters/postgres/backend.ts';
import { Database } from '../../../shared/adapters/postgres/database.ts';
import { SCHEMA_VERSION, survey } from '../../../shared/adapters/postgres/schema.ts';
import type { Config } from '../../../shared/domain/settings/types.ts';
import { systemClock } from '../../../shared/ports/clock.ts';
import { faultOf, readOnce } from './backend.ts';
import { type Finding, fail, ok } from './check.ts';

export async function checkDatabase(config: Config): Promise<Finding> {
  let place = 'postgres';
  try {
    const address = addressFrom(process.env);
    place = `postgres at ${address.place}`;
    const client = await new Database(address).connect();
    const { server, version, mayWrite } = await survey(client).finally(() => client.end());
    if (!mayWrite)
      return fail(
        `${place}: this user cannot ${version === 0 ? 'create tables' : 'write the table'}`,
        'Name the primary server, and a user that owns the database.',
      );
    if (version < SCHEMA_VERSION)
      return ok(
        `${place}, PostgreSQL ${server}; serve will ${version === 0 ? 'make' : 'migrate'} its schema`,
      );
    // With nothing to migrate this changes nothing, and it proves that LISTEN works.
    await readOnce(await postgresBackend(address, systemClock, stderrLog('error')), config);
    return ok(`${place}, PostgreSQL ${server}, schema ${version}`);
  } catch (error) {
    return faultOf(place, error, 'Check PODVIGIL_DATABASE_URL, and that the server lets this machine in.');
  }
}
