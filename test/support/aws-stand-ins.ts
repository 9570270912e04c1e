import { once } from 'node:events';
import { CreateTableCommand, DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { CreateQueueCommand, SQSClient } from '@aws-sdk/client-sqs';
import dynalite from 'dynalite';
import { buildApp } from 'fauxqs';
import { TABLE_SCHEMA } from '../../shared/adapters/aws/dynamo-schema.ts';

/** dynalite and fauxqs on loopback. This process's SDK clients are pointed at them, and `env` points a child's. */
export async function startAwsStandIns() {
  const dynamo = dynalite({ createTableMs: 0 }).listen(0, '127.0.0.1');
  await once(dynamo, 'listening');
  const sqs = buildApp({ logger: false });
  const env = {
    AWS_ENDPOINT_URL_DYNAMODB: `http://127.0.0.1:${dynamo.address().port}`,
    AWS_ENDPOINT_URL_SQS: await sqs.listen({ host: '127.0.0.1', port: 0 }),
  };
  Object.assign(process.env, env);
  let stacks = 0;

  return {
    /** A new table and its queues, as the variables of `serve --backend aws`. */
    async createStack() {
      const name = `podvigil-${++stacks}`;
      const client = new SQSClient({ useQueueUrlAsEndpoint: false });
      const queue = async (suffix) => {
        const create = (QueueName, Attributes) =>
          client.send(new CreateQueueCommand({ QueueName, Attributes }));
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
      };
    },
    async stop() {
      dynamo.closeAllConnections();
      sqs.server.closeAllConnections();
      await Promise.all([new Promise((resolve) => dynamo.close(resolve)), sqs.close()]);
    },
  };
}
