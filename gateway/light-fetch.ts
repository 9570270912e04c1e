import http from 'node:http';
import https from 'node:https';
import type { Fetched, FetchOptions } from '../client/connection.ts';

/** `fetch` on Node's own client. Over thousands of renewals, the real one leaves too much garbage. */
export const lightFetch = (url: string, { method, headers, body, signal }: FetchOptions): Promise<Fetched> =>
  new Promise((resolve, reject) => {
    const fail = (cause: Error) => reject(new Error('the request failed', { cause }));
    const request = (url.startsWith('https:') ? https : http).request(
      url,
      { method, headers },
      (response) => {
        const { statusCode: status = 0 } = response;
        let text = '';
        response.setEncoding('utf8').on('error', fail);
        response.on('data', (part) => {
          text += part;
        });
        const get = (name: string) => response.headers[name.toLowerCase()]?.toString() ?? null;
        response.on('end', () => resolve({ status, headers: { get }, text: async () => text }));
      },
    );
    signal.addEventListener('abort', () => request.destroy(signal.reason));
    request.on('error', fail).end(body);
  });
