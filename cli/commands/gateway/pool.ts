import type { Client } from '../../../client/client.ts';
import { isOutage } from '../../../client/errors.ts';
import type { PoolListing, PoolSummary } from '../../../shared/contract.ts';
import { messageOf, UsageError } from '../../../shared/lib/errors.ts';
import { SECOND } from '../../../shared/lib/time.ts';
import type { GatewayFlags } from './settings.ts';

/** Throws if the pool is of no use. If the service is away it keeps asking, and the pool is undefined until then. */
export async function learnPool(
  client: Client,
  flags: GatewayFlags,
  warn: (message: string) => void,
): Promise<() => PoolSummary | undefined> {
  let pool: PoolSummary | undefined;
  const ask = async () => {
    pool = await findPool(client, flags);
  };
  const retry = (error: unknown) => {
    warn(`${messageOf(error)}; asking again`);
    setTimeout(() => ask().catch(retry), SECOND).unref();
  };
  await ask().catch((error) => (isOutage(error) ? retry(error) : Promise.reject(error)));
  return () => pool;
}

async function findPool(client: Client, { pool: name, podPort }: GatewayFlags): Promise<PoolSummary> {
  const { pools } = await client.request<PoolListing>('GET', '/v1/pools');
  const pool = pools.find((each) => each.name === name);
  if (!pool)
    throw new UsageError(
      `There is no pool "${name}". The pools are: ${pools.map((each) => each.name).join(', ')}.`,
    );
  if (!pool.port && !podPort)
    throw new UsageError(`Pool ${name} has no port. Set its port, or give --pod-port.`);
  return pool;
}
