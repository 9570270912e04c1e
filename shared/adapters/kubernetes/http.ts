import { type IncomingMessage, request as plainRequest } from 'node:http';
import { request as secureRequest } from 'node:https';
import { KubeError, messageOf } from '../../lib/errors.ts';
import { type Json, object, string, tryParseJson } from '../../lib/json.ts';
import { readWhole } from '../../lib/streams.ts';
import { oneLine, truncate } from '../../lib/text.ts';
import { retryAfterMs, SECOND } from '../../lib/time.ts';
import { type Agents, withoutIdleSockets } from './agents.ts';

export interface Credentials {
  server: URL;
  agents: Agents;
  headers: Record<string, string | string[]>;
}

/** How to reach the API server right now. `refused` is the access that has just been answered with a 401. */
export type Connect = (refused?: Credentials) => Promise<Credentials>;

export interface KubeRequest {
  method?: 'GET' | 'POST' | 'PATCH' | 'DELETE';
  path: string;
  query?: Record<string, string | number | boolean | undefined>;
  body?: unknown;
  /** Covers the whole exchange, the body included. */
  timeoutMs?: number;
  signal?: AbortSignal;
}

const DEFAULT_TIMEOUT = 10 * SECOND;
const DROPPED = new Set<string | undefined>(['ECONNRESET', 'EPIPE', 'ETIMEDOUT']);
const MAX_RESPONSE_BYTES = 256 * 1024 * 1024;

/** Resolves with a 2xx answer whose body is still to be read. */
export async function open(connect: Connect, call: KubeRequest): Promise<IncomingMessage> {
  const access = await connect();
  let response = await send(access, call);
  if (response.statusCode === 401) {
    response.resume();
    response = await send(await connect(access), call);
  }
  const status = response.statusCode ?? 0;
  if (status >= 200 && status < 300) return response;
  const { kind, message } = object(tryParseJson(await readBody(response).catch(() => '')));
  // A load balancer with nothing behind it answers 404 too, and that must not be read as "the pod has gone".
  if (status === 404 && kind !== 'Status')
    throw new KubeError(`something other than the API server answered 404 at ${access.server.host}`);
  const reason = truncate(oneLine(string(message) ?? ''), 400);
  throw new KubeError(
    `the API server answered ${status}${reason ? `: ${reason}` : ''}`,
    status,
    retryAfterMs(response.headers['retry-after'], Date.now()),
  );
}

function send(access: Credentials, call: KubeRequest): Promise<IncomingMessage> {
  const { server, agents, headers } = access;
  const { method = 'GET', query, body, timeoutMs = DEFAULT_TIMEOUT, signal } = call;
  const pairs = Object.entries(query ?? {}).flatMap(([key, value]) =>
    value === undefined ? [] : `${key}=${encodeURIComponent(value)}`,
  );
  const path = `${server.pathname.replace(/\/$/, '')}${call.path}${pairs.length > 0 ? `?${pairs.join('&')}` : ''}`;
  const payload = body === undefined ? undefined : JSON.stringify(body);
  const content = payload && {
    'content-type': method === 'PATCH' ? 'application/merge-patch+json' : 'application/json',
    'content-length': Buffer.byteLength(payload),
  };

  return new Promise((resolve, reject) => {
    let response: IncomingMessage | undefined;
    const options = {
      method,
      path,
      agent: withoutIdleSockets(query?.watch ? agents.watches : agents.calls),
      signal,
      headers: { ...headers, ...content, accept: 'application/json, */*', 'user-agent': 'podvigil' },
    };
    const request = (server.protocol === 'https:' ? secureRequest : plainRequest)(
      server,
      options,
      (answer) => {
        response = answer;
        resolve(answer);
      },
    );
    const timer = setTimeout(() => {
      const error = new KubeError(
        `the API server at ${server.host} did not answer within ${timeoutMs / SECOND} s`,
      );
      (response ?? request).destroy(error);
      // A request that is still queued for a socket hears nothing of its destruction.
      reject(error);
    }, timeoutMs);
    request.on('close', () => clearTimeout(timer));
    request.on('error', (error: NodeJS.ErrnoException) => {
      // The server may close an idle connection just as it is reused. A DELETE may have gone through all the same,
      // and the 404 of a second one would pass for somebody else's doing.
      if (!response && request.reusedSocket && DROPPED.has(error.code) && method !== 'DELETE')
        resolve(send(access, call));
      else
        reject(
          error instanceof KubeError
            ? error
            : new KubeError(`cannot reach the API server at ${server.host}: ${messageOf(error)}`),
        );
    });
    request.end(payload);
  });
}

export const brokenOff = (error: unknown): KubeError =>
  error instanceof KubeError
    ? error
    : new KubeError(`the API server's answer broke off: ${messageOf(error)}`);

export async function readBody(response: IncomingMessage): Promise<string> {
  const text = await readWhole(response, MAX_RESPONSE_BYTES).catch((error) => {
    throw brokenOff(error);
  });
  if (text !== undefined) return text;
  response.destroy();
  throw new KubeError("the API server's answer is larger than 256 MB");
}

export function parseObject(text: string): Json {
  const value = tryParseJson(text);
  if (value === undefined) throw new KubeError("the API server's answer is not JSON");
  return object(value);
}

export const requestJson = async (connect: Connect, call: KubeRequest): Promise<Json> =>
  parseObject(await readBody(await open(connect, call)));
