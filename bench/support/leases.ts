import type { Lease, Problem } from '../../shared/contract.ts';
import { sleep } from '../../shared/lib/time.ts';
import { jsonOf, RefusedError } from './client.ts';
import { times } from './measure.ts';
import type { Service } from './service.ts';

const LEASES = '/v1/pools/runners/leases';

/** Clients that arrived all at once would go on renewing all at once. */
export const BETWEEN_HUNDREDS = 400;

export const lease = async (service: Service, body: object = {}) =>
  jsonOf<Lease>(await service.send('POST', LEASES, { ttl: '10m', ...body }));

/** Keeps a request open on the lease, as a holder does, until it is released or the service stops. */
export async function hold(service: Service, { id }: Lease): Promise<void> {
  for (;;)
    await service.send('PUT', `/v1/leases/${id}?wait=${Math.round(15_000 + 10_000 * Math.random())}ms`);
}

export async function holders(
  service: Service,
  count: number,
  body: (i: number) => object,
): Promise<Lease[]> {
  const leases: Lease[] = [];
  await times(count, 64, async (i) => leases.push(await lease(service, body(i))));
  for (const [i, granted] of leases.entries()) {
    hold(service, granted).catch(() => {});
    if (i % 100 === 0) await sleep(BETWEEN_HUNDREDS);
  }
  return leases;
}

export async function waitInLine(service: Service, ticket?: string): Promise<Lease> {
  try {
    return await lease(service, { wait: `${Math.round(15_000 + 10_000 * Math.random())}ms`, ticket });
  } catch (error) {
    if (!(error instanceof RefusedError)) throw error;
    return waitInLine(service, jsonOf<Problem>(error.body).ticket);
  }
}

export const refused = (request: Promise<unknown>) =>
  request.then(
    () => Promise.reject(new Error('a full pool gave a pod')),
    (error) => error instanceof RefusedError || Promise.reject(error),
  );
