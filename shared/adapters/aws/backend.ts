import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import type { Variables } from '../../domain/settings/variables.ts';
import { lazy } from '../../lib/concurrency.ts';
import { UsageError } from '../../lib/errors.ts';
import { SECOND } from '../../lib/time.ts';
import type { Backend } from '../../ports/backend.ts';
import type { Clock } from '../../ports/clock.ts';
import type { QueueName } from '../../ports/queue.ts';
import { awsClientOptions } from './client-options.ts';
import { DynamoTable } from './dynamo-table.ts';
import { PolledIndexCache } from './polled-index-cache.ts';
import { sqsQueue } from './sqs-queue.ts';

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
      // Only a config with `ci` needs it.
      ci: env.PODVIGIL_CI_QUEUE_URL ?? '',
    },
  };
  if (missing.length > 0)
    throw new UsageError(`the aws backend needs these variables: ${missing.join(', ')}`);
  return names;
}

/** DynamoDB and SQS, with the region and credentials that the SDK finds by itself. */
export function awsBackend({ table, queueUrls }: AwsNames, clock: Clock): Backend {
  const loadSqs = lazy(async () => {
    const { SQSClient, SendMessageBatchCommand } = await import('@aws-sdk/client-sqs');
    return { client: new SQSClient(awsClientOptions()), sdk: { SendMessageBatchCommand } };
  });
  return {
    table: new DynamoTable(new DynamoDBClient(awsClientOptions()), table),
    place: queueUrls.observations,
    queues: {
      observations: sqsQueue(loadSqs, queueUrls.observations),
      reap: sqsQueue(loadSqs, queueUrls.reap),
      alerts: sqsQueue(loadSqs, queueUrls.alerts),
      ci: { ...sqsQueue(loadSqs, queueUrls.ci), ...(!queueUrls.ci && { lacks: 'PODVIGIL_CI_QUEUE_URL' }) },
    },
    ...awsCoordination(clock),
  };
}

/** How several processes share a table that tells none of them of another's writes. */
export const awsCoordination = (clock: Clock): Omit<Backend, 'table' | 'place' | 'queues'> => ({
  changes: {
    pollDelay: (round) => Math.min(SECOND, 100 * 2 ** round),
    cache: (index) => new PolledIndexCache(index, clock),
  },
  // The leader is silent, or near its time limit.
  elector: {
    isVacant: (leader, now) => !leader || Math.min(leader.expiresAt, leader.handsOverAt ?? Infinity) <= now,
  },
  queueLagMs: 2 * SECOND,
});
