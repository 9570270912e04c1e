import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import type { PodBrief } from '../../shared/store/records.ts';
import { range } from '../support/measure.ts';
import type { Run } from '../support/run.ts';
import { NAMESPACE, uidOf } from '../support/synthetic-cluster.ts';
import { type Attributes, Meter } from './meter.ts';

const SHARDS = 8;

interface Request {
  Item?: Attributes;
  Key?: Attributes;
  ExpressionAttributeValues?: Attributes;
  Limit?: number;
  Entries?: { MessageBody: string }[];
}

function entryOf(i: number, partition: string): Attributes {
  const [uid, name] = [uidOf(i), `runner-${i}`];
  const brief: PodBrief = {
    uid,
    namespace: NAMESPACE,
    name,
    node: `node-${i % 5000}`,
    labels: { app: 'runner' },
    state: 'ready',
    cause: null,
    createdAt: Date.now(),
    selectable: true,
    atRisk: false,
    digest: uid.slice(-20),
  };
  return {
    pk: { S: `default#pod#${uid}` },
    sk: { S: '-' },
    listPk: { S: partition },
    // As long as a real one, and a number, so that a page's start can be worked out.
    listSk: { S: String(i).padStart(53, '0') },
    brief: { S: JSON.stringify(brief) },
  };
}

/** DynamoDB with one very large pool in its index, which dynalite is too slow to hold, and an SQS that takes all. */
export async function syntheticAws(run: Run, pods: number) {
  const items = new Map<string | undefined, Attributes>();
  const aws = { endpoint: '', meter: new Meter(), heardHeartbeat: false };

  function answer({ Item, Key, Entries, Limit = 0, ExpressionAttributeValues: values = {} }: Request) {
    if (Item) items.set(Item.pk?.S, Item);
    if (Key) return { Item: items.get(Key.pk?.S) };
    aws.heardHeartbeat ||= Entries?.some(({ MessageBody }) => MessageBody.includes('"heartbeat"')) ?? false;
    const [partition, shard] = values[':partition']?.S?.match(/^default#live#runners#(\d)$/) ?? [];
    if (!partition) return { Items: [], Successful: [] };
    const from = Math.ceil((Number(values[':above']?.S) - Number(shard)) / SHARDS);
    const numbers = range(Limit, from).map((n) => n * SHARDS + Number(shard));
    const Items = numbers.filter((i) => i < pods).map((i) => entryOf(i, partition));
    aws.meter.read(Items, false);
    return { Items, LastEvaluatedKey: Items.length === Limit ? Items.at(-1) : undefined };
  }

  const server = createServer((request, response) => {
    json(request).then(
      (body) => response.end(JSON.stringify(answer(body as Request))),
      () => response.destroy(),
    );
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  run.onEnd(() => server.close().closeAllConnections());
  aws.endpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return aws;
}
