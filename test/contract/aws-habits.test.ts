import { once } from 'node:events';
import { createServer } from 'node:http';
import { pathToFileURL } from 'node:url';
import { CreateQueueCommand, SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createHandler as createSweep } from '../../functions/sweep/handler.ts';
import { awsBackend, awsNamesFrom } from '../../shared/adapters/aws/backend.ts';
import { awsClientOptions } from '../../shared/adapters/aws/client-options.ts';
import { pollQueues } from '../../shared/adapters/aws/sqs-poller.ts';
import { createLog } from '../../shared/adapters/json-log.ts';
import { agentsFor } from '../../shared/adapters/kubernetes/agents.ts';
import { requestJson } from '../../shared/adapters/kubernetes/http.ts';
import { configFrom } from '../../shared/config/load.ts';
import { noNodeFacts } from '../../shared/domain/facts/merge-node.ts';
import { buildStamp } from '../../shared/lambda/build-stamp.ts';
import { cloudWatchMetrics } from '../../shared/lambda/metric-lines.ts';
import { HOUR, MINUTE } from '../../shared/lib/time.ts';
import { invocation } from '../../shared/ports/invocation.ts';
import { createDeps } from '../../shared/services/deps.ts';
import { createAwsStack } from '../support/aws-stand-ins.ts';
import { testClock } from '../support/clock.ts';
import { temporaryFile } from '../support/deploy.ts';

/** What Lambda, SQS and DynamoDB do that one process does not. */

const log = createLog(() => {});

test('a failed message comes back long before its visibility timeout', async () => {
  await createAwsStack();
  const sqs = new SQSClient(awsClientOptions());
  const { QueueUrl } = await sqs.send(
    new CreateQueueCommand({ QueueName: 'slow', Attributes: { VisibilityTimeout: '3600' } }),
  );
  await sqs.send(new SendMessageCommand({ QueueUrl, MessageBody: 'task' }));
  const seen = [];
  const handler = async ({ Records: [{ body, messageId }] }) => ({
    batchItemFailures: seen.push(body) === 1 ? [{ itemIdentifier: messageId }] : [],
  });
  const stopping = new AbortController();
  const polling = pollQueues(
    [{ name: 'slow', url: QueueUrl, handler, batchesAtOnce: 1 }],
    log,
    stopping.signal,
  );
  onTestFinished(() => stopping.abort() ?? polling);

  await expect.poll(() => seen).toEqual(['task', 'task']);
});

test('the sweep passes over an expired record that DynamoDB has yet to remove', async () => {
  const clock = testClock();
  const sent = [];
  const queue = { send: async (tasks) => void sent.push(...tasks) };
  const backend = {
    ...awsBackend(awsNamesFrom(await createAwsStack()), clock),
    queues: { observations: queue, reap: queue },
  };
  const deps = createDeps({
    metrics: cloudWatchMetrics(),
    config: configFrom({ pools: { runners: { namespace: 'ci' } } }),
    backend,
    clock,
    log,
  });
  for (const [name, lasts] of [
    ['expired', MINUTE],
    ['kept', 2 * HOUR],
  ])
    await deps.store.nodes.update(name, () => ({
      facts: noNodeFacts(name),
      dueAt: clock.now(),
      expiresAt: clock.now() + lasts,
    }));
  clock.advance(HOUR);

  await createSweep(deps, MINUTE)({}, invocation());

  expect(sent.filter(({ type }) => type === 'recheck-node')).toEqual([{ type: 'recheck-node', id: 'kept' }]);
});

test('a socket that sat idle through a freeze is not used again', async () => {
  const listener = createServer({ keepAliveTimeout: 0 }, ({ socket }, response) =>
    response.end(JSON.stringify({ port: socket.remotePort })),
  );
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  const server = new URL(`http://127.0.0.1:${listener.address().port}`);
  const agents = await agentsFor(server, undefined, {});
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => {
    vi.useRealTimers();
    agents.calls.destroy();
    listener.close();
  });
  const port = async () =>
    (await requestJson(async () => ({ server, agents, headers: {} }), { path: '/' })).port;

  const first = await port();
  expect(await port()).toBe(first);
  vi.setSystemTime(Date.now() + 2 * MINUTE);
  expect(await port()).not.toBe(first);
});

test("a build's stamp follows its code and its settings, and not its credentials", () => {
  const stamp = (code, env) => buildStamp(pathToFileURL(temporaryFile('index.mjs', code)).href, env);
  const settings = { PODVIGIL_EKS_CLUSTER: 'prod' };

  expect(stamp('a', { ...settings, AWS_SESSION_TOKEN: 'new' })).toBe(stamp('a', settings));
  expect(stamp('b', settings)).not.toBe(stamp('a', settings));
  expect(stamp('a', { PODVIGIL_EKS_CLUSTER: 'next' })).not.toBe(stamp('a', settings));
});
