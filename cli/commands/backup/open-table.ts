import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf, UsageError } from '../../../shared/lib/errors.ts';
import type { Table } from '../../../shared/ports/table.ts';
import type { TableFlags } from './command.ts';

type Use = 'read' | 'write';

/** Lends a backend's table alone. To read takes no lock and makes nothing, so the service may be running. */
export async function withTable<T>(
  { backend, data }: TableFlags,
  use: Use,
  work: (table: Table) => Promise<T>,
): Promise<T> {
  if ((backend === 'embedded') !== (data !== undefined))
    throw new UsageError(
      backend === 'embedded'
        ? 'name the data folder with --data (podvigil doctor prints it), or choose another --backend.'
        : `--data is for the embedded backend, not for ${backend}.`,
    );
  const unlock =
    data !== undefined && use === 'write'
      ? (await import('../../../shared/adapters/embedded/data-lock.ts')).lockFolder(data)
      : undefined;
  try {
    const table = await (data !== undefined
      ? inFolder(data, use)
      : backend === 'aws'
        ? onAws()
        : onPostgres(use));
    return await work(table).finally(() => table.close());
  } finally {
    await unlock?.();
  }
}

async function inFolder(folder: string, use: Use): Promise<Table> {
  if (use === 'read' && !existsSync(join(folder, 'table.mdb')))
    throw new UsageError(`${folder} holds no data of podvigil's: it has no table.mdb.`);
  const [{ checkTable }, { LmdbTable }] = await Promise.all([
    import('../../../shared/adapters/embedded/integrity.ts'),
    import('../../../shared/adapters/embedded/lmdb-table.ts'),
  ]);
  checkTable(folder);
  return new LmdbTable(folder);
}

async function onAws(): Promise<Table> {
  const name = process.env.PODVIGIL_TABLE;
  if (!name) throw new UsageError("the aws backend needs PODVIGIL_TABLE, the name of the stack's table.");
  const [{ DynamoDBClient }, { DynamoTable }, { awsClientOptions }] = await Promise.all([
    import('@aws-sdk/client-dynamodb'),
    import('../../../shared/adapters/aws/dynamo-table.ts'),
    import('../../../shared/adapters/aws/client-options.ts'),
  ]);
  return new DynamoTable(new DynamoDBClient(awsClientOptions()), name);
}

async function onPostgres(use: Use): Promise<Table> {
  const [{ addressFrom }, { Database }, { PostgresTable }, { migrate, survey }] = await Promise.all([
    import('../../../shared/adapters/postgres/address.ts'),
    import('../../../shared/adapters/postgres/database.ts'),
    import('../../../shared/adapters/postgres/postgres-table.ts'),
    import('../../../shared/adapters/postgres/schema.ts'),
  ]);
  const address = addressFrom(process.env);
  const database = new Database(address);
  try {
    if (use === 'write') await migrate(database);
    const client = await database.connect();
    const { version } = await survey(client).finally(() => client.end());
    if (version === 0) throw new UsageError("it holds no data of podvigil's");
  } catch (error) {
    throw new UsageError(`cannot use the database at ${address.place}: ${messageOf(error)}`);
  }
  return new PostgresTable(database);
}
