import { Agent, type OutgoingHttpHeaders, request as plainRequest } from 'node:http';
import { request as secureRequest } from 'node:https';
import { isLoopback } from '../../shared/lib/urls.ts';

export type Send = (method: string, path: string, body?: unknown, accept?: string) => Promise<Buffer[]>;

/** The answer was a 503. */
export class RefusedError extends Error {
  readonly body: Buffer[];

  constructor(message: string, body: Buffer[]) {
    super(message);
    this.body = body;
  }
}

/** A keep-alive client that reads every answer and decodes none, so that it takes little from what it measures. */
export function client(
  { protocol, hostname, port }: URL,
  agent = new Agent({ keepAlive: true, maxFreeSockets: 1000, timeout: 40_000 }),
  always: OutgoingHttpHeaders = {},
): Send {
  if (!isLoopback(hostname)) throw new Error(`load goes to loopback only, not to ${hostname}`);
  const request = protocol === 'https:' ? secureRequest : plainRequest;
  return (method, path, body, accept = 'application/json') =>
    new Promise((resolve, reject) => {
      const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
      const payload = body === undefined ? undefined : JSON.stringify(body);
      const content = payload && { 'content-type': type, 'content-length': Buffer.byteLength(payload) };
      request(
        { hostname, port, method, path, agent, headers: { ...always, ...content, accept } },
        (answer) => {
          const parts: Buffer[] = [];
          answer.on('data', (part: Buffer) => parts.push(part));
          answer.on('error', reject);
          answer.on('end', () => {
            if ((answer.statusCode ?? 500) < 300) resolve(parts);
            else {
              const message = `${method} ${path}: ${answer.statusCode} ${textOf(parts)}`;
              reject(answer.statusCode === 503 ? new RefusedError(message, parts) : new Error(message));
            }
          });
        },
      )
        .on('error', reject)
        .end(payload);
    });
}

export const textOf = (parts: Buffer[]): string => Buffer.concat(parts).toString();

export const jsonOf = <T>(parts: Buffer[]): T => JSON.parse(textOf(parts));
