import { STATUS_CODES } from 'node:http';
import type { APIGatewayProxyStructuredResultV2 as Reply } from 'aws-lambda';
import type { Problem } from '../../../shared/contract.ts';
import { PodvigilError } from '../../../shared/lib/errors.ts';

/** Every error that the API answers with, and its status. The codes are stable. */
export const PROBLEMS = {
  'invalid-request': 400,
  'invalid-cursor': 400,
  unauthorized: 401,
  forbidden: 403,
  'foreign-origin': 403,
  'jobs-not-readable': 403,
  'route-not-found': 404,
  'pool-not-found': 404,
  'pod-not-found': 404,
  'pod-not-in-pool': 404,
  'job-not-found': 404,
  'job-not-in-pool': 404,
  'node-not-found': 404,
  'lease-not-found': 404,
  'incident-not-found': 404,
  'sink-not-found': 404,
  'delivery-not-found': 404,
  'pod-dead': 409,
  'body-too-large': 413,
  internal: 500,
  'no-pod-available': 503,
  stale: 503,
  'cannot-label': 503,
  'cannot-authorize': 503,
  'not-ready': 503,
  busy: 503,
} as const;

export class ApiError extends PodvigilError {
  readonly code: keyof typeof PROBLEMS;
  readonly extra: Pick<Problem, 'counts' | 'pod' | 'ticket' | 'position'>;

  constructor(code: keyof typeof PROBLEMS, detail: string, extra: ApiError['extra'] = {}) {
    // It is an answer and no fault, and its stack would cost more than the rest of a refusal.
    const { stackTraceLimit } = Error;
    Error.stackTraceLimit = 0;
    super(detail);
    Error.stackTraceLimit = stackTraceLimit;
    this.code = code;
    this.extra = extra;
  }
}

export function problemReply({ code, message, extra }: ApiError): Reply {
  const status = PROBLEMS[code];
  const problem: Problem = {
    title: STATUS_CODES[status] ?? 'Error',
    status,
    code,
    detail: message,
    ...extra,
  };
  const headers = {
    'content-type': 'application/problem+json',
    'cache-control': 'no-store',
    'x-content-type-options': 'nosniff',
    ...(status === 503 && { 'retry-after': code === 'stale' ? '5' : '1' }),
    ...(status === 401 && { 'www-authenticate': 'Bearer' }),
  };
  return { statusCode: status, headers, body: JSON.stringify(problem) };
}
