import type { Context, SQSBatchResponse, SQSEvent } from 'aws-lambda';
import { tryParseJson } from '../lib/json.ts';

/** Lambda's context. In one process there is no time limit, and `signal` says when to stop instead. */
export interface Invocation extends Context {
  signal?: AbortSignal;
}

export type QueueHandler = (event: SQSEvent, context: Invocation) => Promise<SQSBatchResponse>;

/** The handlers read nothing else of Lambda's context when they are given a signal. */
export const invocation = (signal?: AbortSignal): Invocation => ({ signal }) as Invocation;

/** A queue in the same process hands a message over as it was sent, and not as text. Nobody may change it. */
export const bodyOf = ({ body }: { body: unknown }): unknown =>
  typeof body === 'string' ? tryParseJson(body) : body;

export const sqsEvent = (messages: { id: string; body: unknown }[]): SQSEvent =>
  ({
    Records: messages.map(({ id, body }) => ({ messageId: id, body, eventSource: 'aws:sqs' })),
  }) as SQSEvent;

/** The reason of a request's signal when the service ends it. Any other means that the client hung up. */
export const SERVICE_STOPPING = 'the service is stopping';
