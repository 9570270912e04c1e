import { deflateRawSync, inflateRawSync } from 'node:zlib';
import {
  type AttributeValue,
  BatchGetItemCommand,
  type DynamoDBClient,
  GetItemCommand,
  PutItemCommand,
  QueryCommand,
  ScanCommand,
} from '@aws-sdk/client-dynamodb';
import { chunks, forEachLimited } from '../../lib/concurrency.ts';
import { digest } from '../../lib/digest.ts';
import { ContentionError, messageOf, PermanentError } from '../../lib/errors.ts';
import { compareText } from '../../lib/text.ts';
import { backOff, SECOND, sleep } from '../../lib/time.ts';
import {
  type Entry,
  INDEXES,
  type IndexName,
  type Item,
  type Key,
  type Page,
  type Range,
  type Table,
} from '../../ports/table.ts';

type Attributes = Record<string, AttributeValue>;

/** For indexes that take many writes under one key. Part of the stored format: a change hides every entry written. */
const SHARDS: Record<IndexName, number> = { list: 8, changed: 8, due: 8, name: 1, node: 1 };
/** Writes are billed by the kilobyte, so a larger body is deflated. */
const PLAIN_BODY_BYTES = 600;
const BATCH_ATTEMPTS = 8;

export class DynamoTable implements Table {
  readonly hasChangeFeed = true;
  readonly #client: DynamoDBClient;
  readonly #name: string;

  constructor(client: DynamoDBClient, name: string) {
    this.#client = client;
    this.#name = name;
  }

  async get(key: Key): Promise<Item | undefined> {
    const { Item } = await this.#client.send(
      new GetItemCommand({ TableName: this.#name, Key: keyOf(key), ConsistentRead: true }),
    );
    return Item && toItem(Item);
  }

  async getMany(keys: Key[]): Promise<Item[]> {
    const items: Item[] = [];
    await forEachLimited(chunks(keys, 100), 4, async (chunk) => {
      let Keys: Attributes[] = chunk.map(keyOf);
      for (let attempt = 0; Keys.length > 0; attempt++) {
        if (attempt === BATCH_ATTEMPTS)
          throw new ContentionError('DynamoDB kept leaving keys of a batch unread');
        if (attempt > 0) await sleep(backOff(attempt, 10, SECOND));
        const answer = await this.#client.send(
          new BatchGetItemCommand({ RequestItems: { [this.#name]: { Keys, ConsistentRead: true } } }),
        );
        items.push(...(answer.Responses?.[this.#name] ?? []).map(toItem));
        Keys = answer.UnprocessedKeys?.[this.#name]?.Keys ?? [];
      }
    });
    return items;
  }

  async put(item: Item): Promise<boolean> {
    // If a write's answer is lost, the SDK's retry must not read its own success as another writer's.
    const write = { S: Math.random().toString(36).slice(2, 10) };
    const first = item.version === 1;
    try {
      await this.#client.send(
        new PutItemCommand({
          TableName: this.#name,
          Item: { ...toAttributes(item), w: write },
          ConditionExpression: `${first ? 'attribute_not_exists(pk)' : 'version = :before'} OR w = :write`,
          ExpressionAttributeValues: {
            ':write': write,
            ...(first ? {} : { ':before': { N: String(item.version - 1) } }),
          },
        }),
      );
      return true;
    } catch (error) {
      if (error instanceof Error && error.name === 'ConditionalCheckFailedException') return false;
      if (/item size .*exceeded/i.test(messageOf(error)))
        throw new PermanentError(`the item ${item.pk} is larger than 400 KB`);
      throw error;
    }
  }

  async children(pk: string, after?: string): Promise<Page<Item>> {
    const answer = await this.#client.send(
      new QueryCommand({
        TableName: this.#name,
        KeyConditionExpression: 'pk = :pk',
        ExpressionAttributeValues: { ':pk': { S: pk } },
        ExclusiveStartKey: after ? keyOf({ pk, sk: after }) : undefined,
        ConsistentRead: true,
      }),
    );
    return { items: (answer.Items ?? []).map(toItem), more: answer.LastEvaluatedKey !== undefined };
  }

  async query(index: IndexName, partition: string, range: Range): Promise<Page<Entry>> {
    if (range.above && range.below && range.above >= range.below) return { items: [], more: false };
    const shards = await Promise.all(
      Array.from({ length: SHARDS[index] }, (_, shard) =>
        this.#queryShard(index, `${partition}#${shard}`, range),
      ),
    );
    const order = (a: Entry, b: Entry) => compareText(a.sort, b.sort) * (range.descending ? -1 : 1);
    // Past the point where one shard was cut off, the merge would skip that shard's entries.
    const [cut] = shards
      .filter(({ more }) => more)
      .flatMap(({ items }) => items.slice(-1))
      .sort(order);
    const merged = shards
      .flatMap(({ items }) => items)
      .filter((entry) => !cut || order(entry, cut) <= 0)
      .sort(order);
    return { items: merged.slice(0, range.limit), more: cut !== undefined || merged.length > range.limit };
  }

  /** No function's role allows this: it runs with an operator's credentials. */
  async *scan(): AsyncGenerator<Item> {
    let after: Attributes | undefined;
    do {
      const answer = await this.#client.send(
        new ScanCommand({ TableName: this.#name, ExclusiveStartKey: after, ConsistentRead: true }),
      );
      yield* (answer.Items ?? []).map(toItem);
      after = answer.LastEvaluatedKey;
    } while (after);
  }

  async close(): Promise<void> {
    this.#client.destroy();
  }

  async #queryShard(
    index: IndexName,
    partition: string,
    { above, below, descending, limit }: Range,
  ): Promise<Page<Entry>> {
    // Entries spread evenly, so each shard is asked for its share and a margin. BETWEEN may add the two bounds.
    const share = Math.min(limit, Math.ceil((limit / SHARDS[index]) * 1.25) + 8) + 2;
    const answer = await this.#client.send(
      new QueryCommand({
        TableName: this.#name,
        IndexName: index,
        KeyConditionExpression: `${index}Pk = :partition AND ${index}Sk BETWEEN :above AND :below`,
        ExpressionAttributeValues: {
          ':partition': { S: partition },
          ':above': { S: above || ' ' },
          ':below': { S: below || '\uffff' },
        },
        ScanIndexForward: !descending,
        Limit: share,
      }),
    );
    const entries = (answer.Items ?? []).map((attributes) =>
      Object.assign(commonOf(attributes), { sort: attributes[`${index}Sk`]?.S ?? '' }),
    );
    return {
      items: entries.filter(({ sort }) => sort !== above && sort !== below),
      more: answer.LastEvaluatedKey !== undefined,
    };
  }
}

const keyOf = ({ pk, sk }: Key): Attributes => ({ pk: { S: pk }, sk: { S: sk } });

function toAttributes(item: Item): Attributes {
  const body = JSON.stringify(item.body);
  const attributes: Attributes = {
    ...keyOf(item),
    version: { N: String(item.version) },
    format: { N: String(item.format) },
    body: body.length > PLAIN_BODY_BYTES ? { B: deflateRawSync(body) } : { S: body },
  };
  if (item.brief !== undefined) attributes.brief = { S: JSON.stringify(item.brief) };
  if (item.expiresAt !== undefined) attributes.ttl = { N: String(Math.ceil(item.expiresAt / SECOND)) };
  for (const index of INDEXES) {
    const key = item.indexes[index];
    if (!key) continue;
    const shard = Number.parseInt(digest(item.pk, item.sk).slice(0, 4), 16) % SHARDS[index];
    attributes[`${index}Pk`] = { S: `${key.partition}#${shard}` };
    attributes[`${index}Sk`] = { S: key.sort };
  }
  return attributes;
}

const commonOf = ({ pk, sk, brief, ttl }: Attributes) => ({
  pk: pk?.S ?? '',
  sk: sk?.S ?? '',
  brief: brief?.S === undefined ? undefined : JSON.parse(brief.S),
  expiresAt: ttl?.N === undefined ? undefined : Number(ttl.N) * SECOND,
});

function toItem(attributes: Attributes): Item {
  const { version, format, body } = attributes;
  const indexes: Item['indexes'] = {};
  for (const index of INDEXES) {
    const partition = attributes[`${index}Pk`]?.S?.replace(/#\d+$/, '');
    const sort = attributes[`${index}Sk`]?.S;
    if (partition && sort) indexes[index] = { partition, sort };
  }
  const text = body?.B ? inflateRawSync(body.B).toString() : (body?.S ?? 'null');
  return {
    ...commonOf(attributes),
    version: Number(version?.N),
    format: Number(format?.N),
    body: JSON.parse(text),
    indexes,
  };
}
