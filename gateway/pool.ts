import type { Client } from '../client/client.ts';
import { isOutage } from '../client/errors.ts';
import { retry } from '../client/outage.ts';
import type { PoolListing, PoolSummary } from '../shared/contract.ts';
import { UsageError } from '../shared/lib/errors.ts';
import type { GatewayFlags } from './settings.ts';

/** Throws if the pool is of no use. If the service is away it keeps asking, and the pool is undefined until then. */
export async function learnPool(
  client: Client,
  flags: GatewayFlags,
  warn: (message: string) => void,
  signal: AbortSignal,
): Promise<() => PoolSummary | undefined> {
  let pool: PoolSummary | undefined;
  const ask = async () => {
    pool = await findPool(client, flags);
  };
  await retry(ask, {}).catch((error) => {
    if (!isOutage(error)) throw error;
    retry(ask, { until: () => Infinity, signal, onWarning: warn }).catch(() => {});
  });
  return () => pool;
}

async function findPool(client: Client, { pool: name, podPort }: GatewayFlags): Promise<PoolSummary> {
  const { pools } = await client.requestOnce<PoolListing>('GET', '/v1/pools');
  const pool = pools.find((each) => each.name === name);
  if (!pool)
    throw new UsageError(
      `There is no pool "${name}". The pools are: ${pools.map((each) => each.name).join(', ')}.`,
    );
  if (!pool.port && !podPort)
    throw new UsageError(`Pool ${name} has no port. Set its port, or give --pod-port.`);
  return pool;
}
