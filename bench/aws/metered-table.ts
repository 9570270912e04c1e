import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { CreateTableCommand, DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { DynamoTable } from '../../shared/adapters/aws/dynamo-table.ts';
import { TABLE_SCHEMA } from '../../test/support/table-schema.ts';
import { dynalite } from '../support/borrowed.mjs';
import type { Run } from '../support/run.ts';
import type { Attributes, Meter } from './meter.ts';

const NAME = 'podvigil';

/** The parts of DynamoDB's requests and answers that bear on the bill. */
interface Exchange {
  Item?: Attributes;
  Items?: Attributes[];
  Responses?: Record<string, Attributes[]>;
  ConsistentRead?: boolean;
}

/** A table on dynalite. Returns the function that opens it as the functions do, with every request metered. */
export async function meteredTable(run: Run): Promise<(meter: Meter) => DynamoTable> {
  const server = dynalite({ createTableMs: 0 }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  run.onEnd(() => {
    server.closeAllConnections();
    server.close(() => {});
  });
  const connect = () =>
    new DynamoDBClient({
      endpoint: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
      region: 'us-east-1',
      credentials: { accessKeyId: 'none', secretAccessKey: 'none' },
      defaultsMode: 'standard',
    });
  await connect().send(new CreateTableCommand({ TableName: NAME, ...TABLE_SCHEMA }));
  const stored = new Map<string, Attributes>();

  return (meter) => {
    const client = connect();
    client.middlewareStack.add(
      (next, { commandName }) =>
        async (call) => {
          const { Item: written, ConsistentRead = false } = call.input as Exchange;
          const result = await next(call).catch((error) => {
            if (written) meter.refusedWrite(written);
            throw error;
          });
          const { Item, Items = [], Responses } = result.output as Exchange;
          if (written) {
            const key = `${written.pk?.S} ${written.sk?.S}`;
            meter.write(stored.get(key), written);
            stored.set(key, written);
          } else if (Responses) for (const item of Responses[NAME] ?? []) meter.read([item], true);
          else meter.read(commandName === 'QueryCommand' ? Items : [Item], ConsistentRead);
          return result;
        },
      { step: 'initialize' },
    );
    return new DynamoTable(client, NAME);
  };
}
