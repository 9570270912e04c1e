import type { SQSEvent } from 'aws-lambda';
import type { Invocation } from '../../shared/deps.ts';
import type { QueueHandler } from '../../shared/queue/consumer.ts';
import type { QueueName, Queues } from '../../shared/queue/queue.ts';
import type { Table } from '../../shared/store/table.ts';

/** A table, its queues, and what Lambda would otherwise do with them. */
export interface Backend {
  table: Table;
  queues: Queues;
  sweepEveryMs: number;
  /** Hands batches to the handlers until the signal fires, and resolves once those under way are done. */
  consume(handlers: Record<QueueName, QueueHandler>, signal: AbortSignal): Promise<void>;
}

/** The handlers read nothing else of Lambda's context when they are given a signal. */
export const invocation = (signal?: AbortSignal): Invocation => ({ signal }) as Invocation;

export const sqsEvent = (messages: { id: string; body: string }[]): SQSEvent =>
  ({
    Records: messages.map(({ id, body }) => ({ messageId: id, body, eventSource: 'aws:sqs' })),
  }) as SQSEvent;
