// Not fetch: it knows no proxies, refuses some ports and URLs with credentials, and quotes the URL in its errors.

import { request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { UsageError } from './errors.ts';
import { object, string } from './json.ts';
import { agentFor, ProxyError } from './proxy-agent.ts';

export interface Outgoing {
  method: string;
  headers: Record<string, string>;
  body?: string;
}

/** One request, which follows no redirect. */
export async function openRequest(
  url: URL,
  proxy: URL | undefined,
  { method, headers, body }: Outgoing,
  signal: AbortSignal,
): Promise<IncomingMessage> {
  const request = url.protocol === 'https:' ? httpsRequest : httpRequest;
  const options = {
    method,
    path: `${url.pathname}${url.search}`,
    agent: proxy && (await agentFor(url, proxy)),
    signal,
    headers: { 'content-type': 'application/json', 'user-agent': 'podvigil', ...headers },
  };
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    // A request that still waits for its tunnel hears nothing of the signal.
    signal.addEventListener('abort', reject);
    request(url.origin, options, resolve).on('error', reject).on('close', reject).end(body);
  });
}

/** Of a network's error only the code, since its message names the host. */
export const whyNoAnswer = (error: unknown): string =>
  error instanceof ProxyError || error instanceof UsageError
    ? error.message
    : `no answer: ${string(object(error).code) ?? 'connection closed'}`;
