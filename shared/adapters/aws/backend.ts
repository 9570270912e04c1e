import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import type { Variables } from '../../domain/settings/variables.ts';
import { lazy } from '../../lib/concurrency.ts';
import { UsageError } from '../../lib/errors.ts';
import type { QueueName, Queues } from '../../ports/queue.ts';
import { awsClientOptions } from './client-options.ts';
import { DynamoTable } from './dynamo-table.ts';
import { SqsQueue } from './sqs-queue.ts';

export interface AwsNames {
  table: string;
  queueUrls: Record<QueueName, string>;
}

export function awsNamesFrom(env: Variables): AwsNames {
  const missing: string[] = [];
  const read = (name: string) => {
    if (!env[name]) missing.push(name);
    return env[name] ?? '';
  };
  const names = {
    table: read('PODVIGIL_TABLE'),
    queueUrls: {
      observations: read('PODVIGIL_OBSERVATIONS_QUEUE_URL'),
      reap: read('PODVIGIL_REAP_QUEUE_URL'),
      alerts: read('PODVIGIL_ALERTS_QUEUE_URL'),
    },
  };
  if (missing.length > 0)
    throw new UsageError(`the aws backend needs these variables: ${missing.join(', ')}`);
  return names;
}

/** DynamoDB and SQS, with the region and credentials that the SDK finds by itself. */
export function awsBackend({ table, queueUrls }: AwsNames): { table: DynamoTable; queues: Queues } {
  const loadSqs = lazy(async () => {
    const { SQSClient, SendMessageBatchCommand } = await import('@aws-sdk/client-sqs');
    return { client: new SQSClient(awsClientOptions()), sdk: { SendMessageBatchCommand } };
  });
  return {
    table: new DynamoTable(new DynamoDBClient(awsClientOptions()), table),
    queues: {
      observations: new SqsQueue(loadSqs, queueUrls.observations),
      reap: new SqsQueue(loadSqs, queueUrls.reap),
      alerts: new SqsQueue(loadSqs, queueUrls.alerts),
    },
  };
}
