import type { Problem } from '../shared/contract.ts';
import { messageOf } from '../shared/lib/errors.ts';
import { isObject, tryParseJson } from '../shared/lib/json.ts';
import { DURATION_HELP, parseDuration, SECOND } from '../shared/lib/time.ts';
import { Doorbell, type LoadSocket } from './doorbell.ts';
import { ClientError, GatewayError, ProblemError, UnreachableError } from './errors.ts';
import { retry } from './outage.ts';
import { type Answer, Waiter } from './waiter.ts';

/** The parts of `fetch` that are used. */
export type Fetched = Pick<Response, 'status' | 'text'> & { headers: Pick<Headers, 'get'> };
export interface FetchOptions {
  method: string;
  headers: Record<string, string>;
  body: string | undefined;
  redirect: 'manual';
  signal: AbortSignal;
}

export const DEFAULT_URL = 'http://127.0.0.1:7070';

/** What API Gateway answers by itself when it, or the function behind it, is at a limit. */
const PASSING_STATUSES = [429, 502, 503, 504];

/** Milliseconds, or text such as `90s`. */
export type Duration = number | string;

export interface ConnectionOptions {
  /** `$PODVIGIL_URL`, or else http://127.0.0.1:7070. */
  url?: string;
  /** `$PODVIGIL_TOKEN`, or else `$PODVIGIL_CLIENT_TOKEN`. */
  token?: string;
  /** `$PODVIGIL_TOKEN_FILE`. It is read for each request, so a projected token may rotate. */
  tokenFile?: string;
  /** The deadline of one request, on top of any time that it is asked to wait. 10s. */
  requestTimeout?: Duration;
  /** Loads a WebSocket class, such as that of `ws`, where there is no global one. Without either, waits on Lambda poll. */
  webSocket?: LoadSocket;
}

export interface RequestOptions {
  /** Sent as the body of a POST, and as the query otherwise. */
  input?: Record<string, string | number | boolean | string[] | null | undefined>;
  /** How long the service is being asked to wait. */
  waitMs?: number;
  /** The wait that this request is part of. */
  waiter?: Waiter;
  signal?: AbortSignal;
}

export function toMs(duration: Duration): number {
  const ms = typeof duration === 'number' ? duration : parseDuration(duration);
  if (ms === undefined || !(ms >= 0))
    throw new ClientError(`${JSON.stringify(duration)} is not ${DURATION_HELP}`);
  return ms;
}

export const asDuration = (ms: number): string => `${Math.max(0, Math.round(ms))}ms`;

export const pathTo = (...segments: string[]): string => `/v1/${segments.map(encodeURIComponent).join('/')}`;

async function readToken(file: string): Promise<string> {
  // An import would keep the client out of browsers.
  const { readFile } = process.getBuiltinModule('node:fs/promises');
  const text = await readFile(file, 'utf8').catch((error) => {
    throw new ClientError(`cannot read the token file: ${messageOf(error)}`);
  });
  if (/^[!-~]+$/.test(text.trim())) return text.trim();
  throw new ClientError(`${file} does not hold one token`);
}

export class Connection {
  readonly url: string;
  readonly #token: string | undefined;
  readonly #tokenFile: string | undefined;
  readonly #timeoutMs: number;
  readonly #doorbell: Doorbell;

  constructor({ url, token, tokenFile, requestTimeout = 10 * SECOND, webSocket }: ConnectionOptions = {}) {
    const env = typeof process === 'undefined' ? {} : process.env;
    this.url = (url || env.PODVIGIL_URL || DEFAULT_URL).replace(/\/+$/, '');
    this.#token = (token || env.PODVIGIL_TOKEN || env.PODVIGIL_CLIENT_TOKEN)?.trim();
    this.#tokenFile = tokenFile || (token ? undefined : env.PODVIGIL_TOKEN_FILE);
    this.#timeoutMs = toMs(requestTimeout);
    this.#doorbell = new Doorbell(webSocket);
    if (!/^https?:\/\/[^@]+$/.test(this.url) || !URL.canParse(this.url))
      throw new ClientError(`the service's URL must look like ${DEFAULT_URL}`);
    if (/[^ -~]/.test(this.#token ?? '')) throw new ClientError('the token may hold only printable ASCII');
  }

  /** Any route of the HTTP API. `T` is taken on trust. */
  request<T>(method: string, path: string, options: RequestOptions = {}): Promise<T> {
    return retry(() => this.requestOnce(method, path, options), { signal: options.signal });
  }

  /** The same with no second try, for a caller that has a `retry` of its own. */
  async requestOnce<T>(method: string, path: string, options: RequestOptions = {}): Promise<T> {
    const send = (headers = {}) => this.#send(method, path, options, headers);
    return this.#read(await (options.waiter?.ask(send) ?? send())) as T;
  }

  /** Begins a wait of several requests. It must be closed. */
  waiter(): Waiter {
    return new Waiter(this.#doorbell);
  }

  async #send(
    method: string,
    path: string,
    { input = {}, waitMs = 0, signal }: RequestOptions,
    headers: Record<string, string>,
  ): Promise<Answer> {
    const given = Object.entries(input).filter(([, value]) => value !== undefined && value !== null);
    const query =
      method === 'POST'
        ? ''
        : new URLSearchParams(given.map(([key, value]): [string, string] => [key, String(value)])).toString();
    const token = this.#tokenFile ? await readToken(this.#tokenFile) : this.#token;
    const deadline = new AbortController();
    const abort = () => deadline.abort();
    const timer = setTimeout(abort, this.#timeoutMs + waitMs);
    signal?.addEventListener('abort', abort);
    let response: Fetched;
    let text: string;
    try {
      signal?.throwIfAborted();
      response = await this.fetch(`${this.url}${path}${query && `?${query}`}`, {
        method,
        headers: {
          ...headers,
          'content-type': 'application/json',
          ...(token && { authorization: `Bearer ${token}` }),
        },
        body: method === 'POST' ? JSON.stringify(Object.fromEntries(given)) : undefined,
        redirect: 'manual',
        signal: deadline.signal,
      });
      text = await response.text();
    } catch (error) {
      signal?.throwIfAborted();
      const cause =
        error instanceof Error && isObject(error.cause)
          ? (error.cause.code ?? error.cause.message)
          : undefined;
      throw new UnreachableError(
        `cannot reach podvigil at ${this.url} (${deadline.signal.aborted ? 'no answer in time' : (cause ?? 'no connection')})`,
      );
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener('abort', abort);
    }
    return { status: response.status, headers: response.headers, text };
  }

  protected fetch(url: string, options: FetchOptions): Promise<Fetched> {
    return fetch(url, options);
  }

  #read({ status, text }: Answer): unknown {
    if (status === 204) return undefined;
    const body = tryParseJson(text);
    if (status < 300 && isObject(body)) return body;
    if (isObject(body) && typeof body.code === 'string' && typeof body.detail === 'string')
      throw new ProblemError(body as unknown as Problem);
    const message = `${this.url} answered ${status}, but not as podvigil does`;
    throw PASSING_STATUSES.includes(status)
      ? new GatewayError(message, this.#timeoutMs)
      : new UnreachableError(message);
  }
}
