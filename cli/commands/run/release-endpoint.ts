import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { messageOf } from '../../../shared/lib/errors.ts';
import { SECOND } from '../../../shared/lib/time.ts';
import { printError } from '../../output/terminal.ts';

/**
 * Where `podvigil release` reaches `run`. It cannot go to the service: `run` would take the missing lease for one
 * that had expired, and lease the pod again. The secret path keeps out other users and earlier attempts.
 */
export async function listenForRelease(
  release: () => Promise<void>,
): Promise<{ url: string; close(): void }> {
  const path = `/${randomUUID()}`;
  const server = createServer(async ({ method, url }, response) => {
    const isRelease = method === 'POST' && url === path;
    if (isRelease) await release();
    response.writeHead(isRelease ? 204 : 404, { connection: 'close' }).end();
  });
  server.maxConnections = 16;
  server.timeout = 10 * SECOND;
  const close = () => server.close().closeAllConnections();
  try {
    await once(server.listen(0, '127.0.0.1'), 'listening');
    return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}${path}`, close };
  } catch (error) {
    // Most commands never release, so they still run.
    printError(`"podvigil release" will not work, since run cannot listen on loopback: ${messageOf(error)}`);
    return { url: '', close };
  }
}
