import type { Lease, Problem } from '../../shared/contract.ts';
import { SECOND, sleep } from '../../shared/lib/time.ts';
import { jsonOf, RefusedError } from './client.ts';
import { range, times } from './measure.ts';
import type { Server } from './service.ts';

const LEASES = '/v1/pools/runners/leases';

/** 20 s on average, as the client waits. The first is any part of that, or all who came together would ask together. */
const waitFor = (round: number) =>
  `${Math.round(round === 0 ? SECOND + 19 * SECOND * Math.random() : 15 * SECOND + 10 * SECOND * Math.random())}ms`;

/** A server that is behind may drop a connection, and a client then asks again. */
const unlessDropped = (error: unknown) => {
  if (!/ECONNRESET|EPIPE|hang up|: 408/.test(String(error))) throw error;
};

export const lease = async (server: Server, body: object = {}) =>
  jsonOf<Lease>(await server.send('POST', LEASES, { ttl: '10m', ...body }));

/** Keeps a request open on the lease, as a holder does, until it is released or the server stops. */
export async function hold(server: Server, { id }: Lease): Promise<void> {
  for (let round = 0; ; round++)
    await server.send('PUT', `/v1/leases/${id}?wait=${waitFor(round)}`).catch(unlessDropped);
}

/** Starts clients a hundred at a time. One that fails before its server stops, or its lease ends, fails the scenario. */
export async function arrive(
  server: Server,
  count: number,
  aSecond: number,
  client: (i: number) => Promise<unknown>,
) {
  for (const i of range(count)) {
    void client(i).catch((error) => {
      if (!server.isStopped() && !String(error).includes('lease-not-found')) throw error;
    });
    if (i % 100 === 99) await sleep((100 * SECOND) / aSecond);
  }
}

export async function holders(server: Server, count: number, body: object): Promise<Lease[]> {
  const leases: Lease[] = [];
  await times(count, 64, async () => leases.push(await lease(server, body)));
  await arrive(server, count, 1500, (i) => hold(server, leases[i] as Lease));
  return leases;
}

/** A bare server never gives a lease. */
export async function waitInLine(server: Server): Promise<Lease> {
  let ticket: string | undefined;
  for (let round = 0; ; round++) {
    try {
      const answer = await lease(server, { wait: waitFor(round), ticket });
      if (answer.id) return answer;
    } catch (error) {
      if (error instanceof RefusedError) ticket = jsonOf<Problem>(error.body).ticket ?? ticket;
      else unlessDropped(error);
    }
  }
}

export const refused = (request: Promise<unknown>) =>
  request.then(
    () => Promise.reject(new Error('a full pool gave a pod')),
    (error) => error instanceof RefusedError || Promise.reject(error),
  );
