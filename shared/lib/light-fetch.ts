import http from 'node:http';
import https from 'node:https';
import type { Outgoing } from './http.ts';
import { readAtMost } from './streams.ts';

interface Fetched {
  status: number;
  headers: { get(name: string): string | null };
  text(): Promise<string>;
}

const MAX_ANSWER_BYTES = 16 * 1024 * 1024;

/** `fetch` on Node's own client. The real one is slow to load, and over thousands of requests leaves too much garbage. */
export const lightFetch = (
  url: string,
  { method, headers, body, signal }: Outgoing & { signal: AbortSignal },
): Promise<Fetched> =>
  new Promise((resolve, reject) => {
    const fail = (cause: Error) => reject(new Error('the request failed', { cause }));
    const request = (url.startsWith('https:') ? https : http).request(
      url,
      { method, headers },
      (response) => {
        const { statusCode: status = 0 } = response;
        const get = (name: string) => response.headers[name.toLowerCase()]?.toString() ?? null;
        readAtMost(response, MAX_ANSWER_BYTES).then(({ text, isWhole }) => {
          if (isWhole) resolve({ status, headers: { get }, text: async () => text });
          else fail(new Error('the answer is larger than 16 MB'));
        }, fail);
      },
    );
    signal.addEventListener('abort', () => request.destroy(signal.reason));
    request.on('error', fail).end(body);
  });
