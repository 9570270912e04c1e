import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import type { PodSummary } from '../../shared/domain/records/pod.ts';
import { sortableTime } from '../../shared/ports/table.ts';
import { range } from '../support/measure.ts';
import type { Run } from '../support/run.ts';
import { NAMESPACE, uidOf } from '../support/synthetic-cluster.ts';
import { type Attributes, Meter } from './meter.ts';

const SHARDS = 8;
/** 500 changes a second: 150,000 pods that live ten minutes each, as they come and as they go. */
const CHANGE_EVERY_MS = 2;

interface Request {
  Item?: Attributes;
  Key?: Attributes;
  ExpressionAttributeValues?: Attributes;
  Limit?: number;
  Entries?: { MessageBody: string }[];
}

function entryOf(i: number, partition: string): Attributes {
  const [uid, name] = [uidOf(i), `runner-${i}`];
  const brief: PodSummary = {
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

function changeOf(n: number, pods: number, partition: string): Attributes {
  const { listPk, listSk, ...entry } = entryOf(n % pods, partition);
  const sort = `${sortableTime(n * CHANGE_EVERY_MS)} ${entry.pk?.S} default#live#runners`;
  return { ...entry, changedPk: { S: partition }, changedSk: { S: sort } };
}

/** DynamoDB with one very large pool in its index, which dynalite is too slow to hold, and an SQS that takes all. */
export async function syntheticAws(run: Run, pods: number) {
  const items = new Map<string | undefined, Attributes>();
  const aws = {
    items,
    endpoint: '',
    meter: new Meter(),
    heardHeartbeat: false,
    deletedAt: new Map<string, number>(),
  };

  function answer({ Item, Key, Entries, Limit = 0, ExpressionAttributeValues: values = {} }: Request) {
    if (Item) items.set(Item.pk?.S, Item);
    if (Key) return { Item: items.get(Key.pk?.S) };
    for (const { MessageBody } of Entries ?? []) {
      aws.heardHeartbeat ||= MessageBody.includes('"heartbeat"');
      const uid = MessageBody.includes('"deleted":true') && JSON.parse(MessageBody).ref.uid;
      if (uid && !aws.deletedAt.has(uid)) aws.deletedAt.set(uid, performance.now());
    }
    const [partition, kind, shard] =
      values[':partition']?.S?.match(/^default#(live#runners|changed#pod)#(\d)$/) ?? [];
    if (!partition) return { Items: [], Successful: [] };
    const above = Number.parseInt(values[':above']?.S ?? '', 10) || 0;
    const page = (first: number, end: number) =>
      range(Limit, Math.ceil((first - Number(shard)) / SHARDS))
        .map((n) => n * SHARDS + Number(shard))
        .filter((i) => i < end);
    const Items =
      kind === 'live#runners'
        ? page(above, pods).map((i) => entryOf(i, partition))
        : page(above / CHANGE_EVERY_MS, Date.now() / CHANGE_EVERY_MS).map((n) =>
            changeOf(n, pods, partition),
          );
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
