import { once } from 'node:events';
import type { AddressInfo, Server } from 'node:net';
import { messageOf, UsageError } from './errors.ts';

/** Returns `HOST:PORT`. */
export async function listenOn(server: Server, host: string, port: number): Promise<string> {
  await once(server.listen({ host, port, backlog: 4096 }), 'listening').catch((error) => {
    throw new UsageError(
      `cannot listen on ${host}:${port}: ${messageOf(error)}. Choose another host or port.`,
    );
  });
  return `${host.includes(':') ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`;
}
