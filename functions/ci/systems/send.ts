import type { IncomingHttpHeaders } from 'node:http';
import { PodvigilError } from '../../../shared/lib/errors.ts';
import type { Outgoing } from '../../../shared/lib/http.ts';
import { openRequest, whyNoAnswer } from '../../../shared/lib/http.ts';
import type { Json } from '../../../shared/lib/json.ts';
import { object, string, tryParseJson } from '../../../shared/lib/json.ts';
import { proxyFor } from '../../../shared/lib/proxy-rules.ts';
import { readAtMost } from '../../../shared/lib/streams.ts';
import { formatDuration, MINUTE, retryAfterMs, SECOND } from '../../../shared/lib/time.ts';

export const ANSWER_WITHIN = 10 * SECOND;
const MAX_BYTES = 16 * 1024 * 1024;
export const PAGE_SIZE = 100;
const MAX_PAGES = 50;

/** Its message never quotes an answer, which might repeat the token. */
export class CiError extends PodvigilError {
  /** Absent if there was no usable answer. */
  readonly status: number | undefined;
  /** Set for a rate limit. */
  readonly retryAfterMs: number | undefined;

  constructor(message: string, status?: number, retryAfterMs?: number) {
    super(message);
    this.status = status;
    this.retryAfterMs = retryAfterMs;
  }

  /** A write that ended so may have taken effect. */
  get isInDoubt(): boolean {
    return this.status === undefined || this.status >= 500;
  }

  /** The system is well, and says no to this one request. */
  get isRefusal(): boolean {
    return !this.isInDoubt && this.status !== 401 && this.retryAfterMs === undefined;
  }
}

export const isNotFound = (error: unknown): boolean => error instanceof CiError && error.status === 404;

function rateLimitIn(status: number, headers: IncomingHttpHeaders, text: string): number | undefined {
  const header = (name: string) => string(headers[name] ?? headers[`x-${name}`]);
  const now = Date.parse(headers.date ?? '') || Date.now();
  const asked = retryAfterMs(headers['retry-after'], now);
  if (asked !== undefined || (status !== 403 && status !== 429)) return asked;
  const reset = Number(header('ratelimit-reset')) * SECOND;
  if (header('ratelimit-remaining') === '0' && reset) return Math.max(0, reset - now);
  return status === 429 || /rate limit/i.test(text) ? MINUTE : undefined;
}

function errorOf(status: number, headers: IncomingHttpHeaders, text: string): CiError {
  const wait = rateLimitIn(status, headers, text);
  const needed = string(headers['x-accepted-github-permissions'] ?? object(tryParseJson(text)).scope);
  const why =
    (wait !== undefined && status < 500 && 'its rate limit is reached') ||
    (status < 400 && 'redirects are not followed; use the final URL') ||
    (status === 401 && 'it does not accept the token') ||
    (status === 403 && needed?.match(/^[a-z_=,; ]{1,80}$/) && `the token needs ${needed}`);
  return new CiError(why ? `HTTP ${status}: ${why}` : `HTTP ${status}`, status, wait);
}

/** The one way out to a CI system. It returns only a success, of which it reads no more than `maxBytes`. */
export async function send(url: string, outgoing: Outgoing, maxBytes = MAX_BYTES) {
  const signal = AbortSignal.timeout(ANSWER_WITHIN);
  try {
    const address = new URL(url);
    const response = await openRequest(address, proxyFor(address, process.env), outgoing, signal);
    const { statusCode: status = 0, headers } = response;
    const { text } = await readAtMost(response, maxBytes);
    if (status >= 300) throw errorOf(status, headers, text);
    return { status, headers, text };
  } catch (error) {
    if (error instanceof CiError) throw error;
    throw new CiError(
      signal.aborted ? `no answer within ${formatDuration(ANSWER_WITHIN)}` : whyNoAnswer(error),
    );
  }
}

/** A proxy's login page comes with a 200, and must not read as an empty list. */
export function jsonIn(text: string): unknown {
  const value = text ? tryParseJson(text) : {};
  if (value === undefined) throw new CiError('its answer is not JSON');
  return value;
}

export const hasNextPage = (headers: Readonly<Record<string, unknown>>): boolean =>
  Boolean(headers['x-next-page']) || /rel="next"/.test(String(headers.link));

/** Pages are asked for by number, so the token never goes to an address that an answer names. */
export async function allPages(read: (page: number) => Promise<{ items: Json[]; hasMore: boolean }>) {
  const all: Json[] = [];
  for (let page = 1; page <= MAX_PAGES; page++) {
    const { items, hasMore } = await read(page);
    all.push(...items);
    if (!hasMore) return all;
  }
  throw new CiError(`a listing has more than ${MAX_PAGES} pages`, 413);
}
