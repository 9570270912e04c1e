import type { SQSEvent } from 'aws-lambda';
import type { QueueHandler } from '../services/consumer.ts';
import type { Invocation } from '../services/deps.ts';
import type { QueueName, Queues } from './queue.ts';
import type { Table } from './table.ts';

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
