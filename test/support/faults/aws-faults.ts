import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { ReceiveMessageCommand, SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { onTestFinished, vi } from 'vitest';

const INDEX_LAG = 1500;
export const POISON = '{"cut off';

/**
 * Puts a loopback proxy between a world and its DynamoDB and SQS stand-ins, so that the real SDK clients meet the
 * faults. `strikes(name, odds)` says whether a fault is to happen now, and counts it.
 */
export async function awsFaults({ env }, strikes, { pick }) {
  const upstream = { dynamo: env.AWS_ENDPOINT_URL_DYNAMODB, sqs: env.AWS_ENDPOINT_URL_SQS };
  /** What was written to each item, newest first. */
  const writes = new Map();
  /** The message behind each receipt, the messages that podvigil has finished with, and the dead letters seen. */
  const [received, finished, dead] = [new Map(), new Set(), new Map()];
  const keyOf = ({ pk, sk }) => `${pk.S} ${sk.S}`;
  const ok = (body) => ({ status: 200, body });

  /** Answers a query as the index stood a moment ago. */
  function lagging({ IndexName: index, ExpressionAttributeValues: values, ScanIndexForward }, { Items }) {
    const sortOf = (item) => item[`${index}Sk`].S;
    const isAskedFor = (item) =>
      item?.[`${index}Pk`]?.S === values[':partition'].S &&
      sortOf(item) >= values[':above'].S &&
      sortOf(item) <= values[':below'].S;
    const then = Date.now() - INDEX_LAG;
    const items = new Map(Items.map((item) => [keyOf(item), item]));
    for (const [key, versions] of writes) {
      if (versions[0].at < then) continue;
      const old = versions.find(({ at }) => at < then)?.item;
      if (!(items.has(key) || isAskedFor(old)) || !strikes('lagging indexes', 1)) continue;
      if (isAskedFor(old)) items.set(key, old);
      else items.delete(key);
    }
    return [...items.values()].sort((a, b) => (sortOf(a) < sortOf(b) === ScanIndexForward ? -1 : 1));
  }

  async function partly(input, pass) {
    const [failed, Entries] = [[], []];
    for (const entry of input.Entries)
      (strikes('partly failed batches', 0.25) ? failed : Entries).push(entry);
    const answer = Entries.length > 0 ? await pass({ ...input, Entries }) : ok({ Successful: [] });
    const Failed = failed.map(({ Id }) => ({ Id, Code: 'InternalError', SenderFault: false }));
    return { ...answer, body: { ...answer.body, Failed: [...(answer.body.Failed ?? []), ...Failed] } };
  }

  const operations = {
    async PutItem(input, pass) {
      if (strikes('throttled writes', 0.3))
        return {
          status: 400,
          body: { __type: 'com.amazonaws.dynamodb.v20120810#ProvisionedThroughputExceededException' },
        };
      const answer = await pass(input);
      const key = keyOf(input.Item);
      const recent = (writes.get(key) ?? []).slice(0, 20);
      if (answer.status === 200) writes.set(key, [{ at: Date.now(), item: input.Item }, ...recent]);
      return answer;
    },
    async Query(input, pass) {
      const answer = await pass(input);
      if (!input.IndexName || answer.status !== 200 || answer.body.LastEvaluatedKey) return answer;
      return ok({ Items: lagging(input, answer.body) });
    },
    async BatchGetItem(input, pass) {
      const [[table, { Keys }]] = Object.entries(input.RequestItems);
      if (Keys.length < 2 || !strikes('partly failed batches', 0.25)) return pass(input);
      const only = (keys) => ({ [table]: { ConsistentRead: true, Keys: keys } });
      const answer = await pass({ RequestItems: only(Keys.slice(1)) });
      return { ...answer, body: { ...answer.body, UnprocessedKeys: only(Keys.slice(0, 1)) } };
    },
    async SendMessageBatch(input, pass) {
      const late = (entry) => ({ ...entry, DelaySeconds: entry.DelaySeconds + pick([1, 2]) });
      const repeats = input.Entries.filter(() => strikes('repeated messages', 0.5)).map(late);
      if (repeats.length > 0) await pass({ ...input, Entries: repeats });
      const Entries = input.Entries.map((entry) =>
        strikes('reordered messages', 0.4) ? late(entry) : entry,
      );
      return partly({ ...input, Entries }, pass);
    },
    async ReceiveMessage(input, pass) {
      const answer = await pass(input);
      for (const { ReceiptHandle, MessageId } of answer.body.Messages ?? [])
        received.set(ReceiptHandle, MessageId);
      return answer;
    },
    DeleteMessageBatch(input, pass) {
      for (const { ReceiptHandle } of input.Entries) finished.add(received.get(ReceiptHandle));
      return partly(input, pass);
    },
  };

  const server = createServer(async (request, response) => {
    const gone = new AbortController();
    response.on('close', () => gone.abort());
    const {
      'x-amz-target': target,
      'content-type': type,
      authorization,
      'x-amz-date': date,
    } = request.headers;
    const pass = async (input) => {
      const answer = await fetch(target.startsWith('DynamoDB') ? upstream.dynamo : upstream.sqs, {
        method: 'POST',
        headers: { 'x-amz-target': target, 'content-type': type, authorization, 'x-amz-date': date },
        body: JSON.stringify(input),
        signal: gone.signal,
      });
      return { status: answer.status, body: await answer.json() };
    };
    try {
      const input = JSON.parse(await text(request));
      const { status, body } = await (operations[target.split('.')[1]]?.(input, pass) ?? pass(input));
      response.writeHead(status, { 'content-type': type }).end(JSON.stringify(body));
    } catch {
      response.destroy();
    }
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');

  const sqs = new SQSClient({ endpoint: upstream.sqs, useQueueUrlAsEndpoint: false });
  for (const name of ['AWS_ENDPOINT_URL_DYNAMODB', 'AWS_ENDPOINT_URL_SQS']) {
    env[name] = `http://127.0.0.1:${server.address().port}`;
    vi.stubEnv(name, env[name]);
  }
  onTestFinished(() => {
    vi.unstubAllEnvs();
    server.closeAllConnections();
    server.close();
  });

  const queueUrls = ['OBSERVATIONS', 'REAP', 'ALERTS', 'CI'].map((name) => env[`PODVIGIL_${name}_QUEUE_URL`]);
  return {
    names: ['lagging indexes'],
    wrapBackend: (backend) => backend,
    poison: () => sqs.send(new SendMessageCommand({ QueueUrl: queueUrls[0], MessageBody: POISON })),
    /** The stand-in ignores a delete that comes after 3 s, so on a busy machine it sets finished messages aside too. */
    async deadLetters() {
      for (const url of queueUrls) {
        const { Messages = [] } = await sqs.send(
          new ReceiveMessageCommand({ QueueUrl: `${url}-dead`, MaxNumberOfMessages: 10 }),
        );
        for (const { MessageId, Body } of Messages) dead.set(MessageId, Body);
      }
      return [...dead].flatMap(([id, body]) => (finished.has(id) ? [] : body));
    },
  };
}
