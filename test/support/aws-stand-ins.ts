import { fork } from 'node:child_process';
import { once } from 'node:events';
import { CreateTableCommand, DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { CreateQueueCommand, SQSClient } from '@aws-sdk/client-sqs';
import { vi } from 'vitest';
import { lazy } from '../../shared/lib/concurrency.ts';
import { TABLE_SCHEMA } from './table-schema.ts';

/** Started on first use, and gone when this process is. This process's SDK clients are pointed at them. */
const standIns = lazy(async () => {
  const child = fork(new URL('aws-stand-ins.mjs', import.meta.url), { execArgv: [] });
  const [env] = await once(child, 'message');

  return env;
});
let stacks = 0;

/** A new table and its queues, as the variables of `serve --backend aws`. */
export async function createAwsStack() {
  const env = await standIns();
  for (const [name, url] of Object.entries(env)) vi.stubEnv(name, url);
  const name = `podvigil-${++stacks}`;
  const client = new SQSClient({ useQueueUrlAsEndpoint: false });
  const queue = async (suffix) => {
    const create = (QueueName, Attributes) => client.send(new CreateQueueCommand({ QueueName, Attributes }));
    await create(`${name}-${suffix}-dead`, {});
    const RedrivePolicy = JSON.stringify({
      deadLetterTargetArn: `arn:aws:sqs:us-east-1:000000000000:${name}-${suffix}-dead`,
      maxReceiveCount: 8,
    });
    const { QueueUrl } = await create(`${name}-${suffix}`, { VisibilityTimeout: '3', RedrivePolicy });
    return QueueUrl;
  };
  await new DynamoDBClient().send(new CreateTableCommand({ TableName: name, ...TABLE_SCHEMA }));
  return {
    ...env,
    PODVIGIL_TABLE: name,
    PODVIGIL_OBSERVATIONS_QUEUE_URL: await queue('observations'),
    PODVIGIL_REAP_QUEUE_URL: await queue('reap'),
    PODVIGIL_ALERTS_QUEUE_URL: await queue('alerts'),
    PODVIGIL_CI_QUEUE_URL: await queue('ci'),
  };
}
