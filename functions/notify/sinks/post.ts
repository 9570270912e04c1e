import type { IncomingMessage } from 'node:http';
import type { SinkConfig } from '../../../shared/domain/settings/types.ts';
import { openRequest, whyNoAnswer } from '../../../shared/lib/http.ts';
import { object, tryParseJson } from '../../../shared/lib/json.ts';
import { proxyFor } from '../../../shared/lib/proxy-rules.ts';
import { readAtMost } from '../../../shared/lib/streams.ts';
import { truncate } from '../../../shared/lib/text.ts';
import { formatDuration, retryAfterMs, SECOND } from '../../../shared/lib/time.ts';
import { basicCredentials } from '../../../shared/lib/urls.ts';
import { redact } from './redact.ts';
import { SEND_TIMEOUT, type SendResult } from './sink.ts';

const MAX_BYTES_READ = 16 * 1024;
export const MAX_ANSWER_LENGTH = 200;

export interface Post {
  body: string;
  headers?: Record<string, string>;
  /** Adapts the sink's URL to the receiver's API. */
  route?: (url: URL) => void;
  timeoutMs?: number;
}

/** These refuse the message itself. Any other answer, such as a 404 during the receiver's deploy, may pass or be mended. */
const FINAL_STATUSES = [400, 410, 413, 415, 422];

function open(url: URL, proxy: URL | undefined, { body, headers }: Post, signal: AbortSignal) {
  const credentials = basicCredentials(url);
  const all = { ...(credentials && { authorization: `Basic ${credentials}` }), ...headers };
  return openRequest(url, proxy, { method: 'POST', headers: all, body }, signal);
}

async function readSome(response: IncomingMessage): Promise<string> {
  async function* untilBroken(): AsyncGenerator<Buffer> {
    try {
      yield* response;
    } catch {
      // The status has already said how it went.
    }
  }
  const { text, isWhole } = await readAtMost(untilBroken(), MAX_BYTES_READ);
  if (response.complete && isWhole) return text;
  // The last word of a cut answer may be half a secret, which nothing would recognise.
  return text.slice(0, text.lastIndexOf(' ') + 1);
}

/** Discord's own figure is finer than its header. */
function retryAfterInBody(text: string): number | undefined {
  const seconds = object(tryParseJson(text)).retry_after;
  return Number.isFinite(seconds) ? Math.max(0, Math.ceil(Number(seconds) * SECOND)) : undefined;
}

async function resultOf(
  response: IncomingMessage,
  settings: SinkConfig,
  proxy: URL | undefined,
  now: number,
): Promise<SendResult> {
  const status = response.statusCode ?? 0;
  const text = await readSome(response);
  if (status >= 300 && status < 400)
    return { outcome: 'retry', answer: `HTTP ${status}: redirects are not followed; use the final URL` };
  if (proxy && status === 407)
    return { outcome: 'retry', answer: `the proxy ${proxy.host} failed: it answered 407` };
  // A proxy's error page may quote the request, with the proxy's own credentials.
  const said = redact(text, settings, proxy?.href);
  const answer = truncate(said ? `HTTP ${status}: ${said}` : `HTTP ${status}`, MAX_ANSWER_LENGTH);
  if (status >= 200 && status < 300) return { outcome: 'delivered', answer };
  if (FINAL_STATUSES.includes(status)) return { outcome: 'rejected', answer };
  const wait = retryAfterInBody(text) ?? retryAfterMs(response.headers['retry-after'], now);
  return { outcome: 'retry', answer, ...(wait !== undefined && { retryAfterMs: wait }) };
}

/** One POST to the sink's URL. Never throws. */
export async function post(message: Post, settings: SinkConfig, now: number): Promise<SendResult> {
  const timeoutMs = message.timeoutMs ?? SEND_TIMEOUT;
  const signal = AbortSignal.timeout(timeoutMs);
  try {
    const url = new URL(settings.url ?? '');
    message.route?.(url);
    const proxy = proxyFor(url, process.env);
    return await resultOf(await open(url, proxy, message, signal), settings, proxy, now);
  } catch (error) {
    if (signal.aborted) return { outcome: 'retry', answer: `no answer within ${formatDuration(timeoutMs)}` };
    return { outcome: 'retry', answer: whyNoAnswer(error) };
  }
}
