import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { Client } from '../../client/client.ts';
import { HeldLease } from '../../client/held-lease.ts';
import { answerSocket } from '../../functions/api/waiting/socket-handler.ts';
import { gatewaySockets } from '../../shared/adapters/aws/sockets.ts';
import { type Lease, WAITER_HEADER } from '../../shared/contract.ts';
import { object } from '../../shared/lib/json.ts';
import { SECOND, sleep } from '../../shared/lib/time.ts';
import { socketGateway, WebSocket } from '../support/borrowed.mjs';
import { range } from '../support/measure.ts';
import type { Run } from '../support/run.ts';
import { stackWithPool } from './counts.ts';
import { TOKEN } from './stack.ts';

/** Times real clients, from the watcher's sight of a pod's deletion until its holder knows, through the stand-in socket. */
export async function timeHearing(run: Run, deaths: number): Promise<number[]> {
  // They sign the posts, which go to the stand-in.
  Object.assign(process.env, {
    AWS_REGION: 'us-east-1',
    AWS_ACCESS_KEY_ID: 'none',
    AWS_SECRET_ACCESS_KEY: 'none',
  });
  const gateway = await socketGateway((event) => answerSocket(deps, event));
  run.onEnd(gateway.stop);
  const stack = await stackWithPool(run, deaths, { sockets: gatewaySockets(gateway.url) });
  const [deps, api] = [stack.container(), stack.rawApi()];
  const server = createServer(async (request, response) => {
    const { method = '', url = '', headers } = request;
    const reply = await api(
      method,
      url,
      { [WAITER_HEADER]: String(headers[WAITER_HEADER] ?? '') },
      await text(request),
    );
    response.writeHead(reply.statusCode ?? 200, reply.headers as Record<string, string>).end(reply.body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  run.onEnd(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  const holders: HeldLease[] = [];
  for (const i of range(deaths)) {
    const client = new Client({ url, token: TOKEN, webSocket: async () => WebSocket });
    const input = { pod: `runner-${i}` };
    const lease = await client.request<Lease>('POST', '/v1/pools/runners/leases', { input });
    holders.push(new HeldLease(client, 'runners', lease, {}));
  }
  await sleep(3 * SECOND);
  const times: number[] = [];
  for (const held of holders) {
    const pod = object(await stack.cluster.getPod('ci', held.lease.pod.name));
    const began = performance.now();
    const heard = once(held.signal, 'abort').then(() => performance.now() - began);
    stack.see('pods', 'DELETED', pod);
    await stack.deliver();
    times.push(await heard);
    await held.release();
  }
  return times;
}
