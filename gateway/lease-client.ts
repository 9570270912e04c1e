import pLimit from 'p-limit';
import { Client } from '../client/client.ts';
import { type ConnectionOptions, pathTo, type RequestOptions } from '../client/connection.ts';
import { isOutage, ProblemError } from '../client/errors.ts';
import { retry } from '../client/outage.ts';
import type { Lease, PoolListing, PoolSummary } from '../shared/contract.ts';
import { UsageError } from '../shared/lib/errors.ts';
import { lightFetch } from '../shared/lib/light-fetch.ts';
import { MINUTE, SECOND } from '../shared/lib/time.ts';
import type { GatewayFlags } from './settings.ts';

const MAX_BRIEF_REQUESTS = 32;
const GIVE_BACK_WITHIN = 10 * SECOND;
/** After this the lease has expired anyway. */
const GIVE_BACK_FOR = MINUTE;

/** A client for a process that holds thousands of leases, and lives long enough to give back every one. */
export class LeaseClient extends Client {
  /** When a pod or the service comes or goes, every lease has a request to make at once. */
  readonly #inTurn = pLimit(MAX_BRIEF_REQUESTS);
  readonly #finished: AbortSignal;

  protected override fetch = lightFetch;

  /** Once `finished` has fired, what could not be given back is left to expire. */
  constructor(options: ConnectionOptions, finished: AbortSignal) {
    super(options);
    this.#finished = finished;
  }

  override requestOnce<T>(method: string, path: string, options: RequestOptions = {}): Promise<T> {
    if (method === 'POST') return this.#askForLease(path, options) as Promise<T>;
    if (method === 'DELETE') return this.#giveBack(path) as Promise<T>;
    const send = () => super.requestOnce<T>(method, path, options);
    return options.waitMs ? send() : this.#inTurn(send);
  }

  /** A request that was cut off could have been granted unseen. So it runs to its end, and what it brings is given back. */
  async #askForLease(path: string, { signal, ...options }: RequestOptions): Promise<Lease> {
    signal?.throwIfAborted();
    const answer = super.requestOnce<Lease>('POST', path, options);
    return new Promise((resolve, reject) => {
      const abandon = () => {
        reject(signal?.reason);
        answer.then(
          ({ id }) => this.#giveBack(pathTo('leases', id)),
          async (error) => {
            const ticket = error instanceof ProblemError && error.problem.ticket;
            if (ticket) await this.#giveBack(pathTo('tickets', ticket));
          },
        );
      };
      signal?.addEventListener('abort', abandon);
      const settle = () => signal?.removeEventListener('abort', abandon);
      answer.then(settle, settle);
      answer.then(resolve, reject);
    });
  }

  /** The caller is not kept waiting through an outage. */
  #giveBack(path: string): Promise<unknown> {
    const end = Date.now() + GIVE_BACK_FOR;
    const until = (error: unknown) => (error instanceof ProblemError && !isOutage(error) ? 0 : end);
    const ask = () => {
      const signal = AbortSignal.timeout(GIVE_BACK_WITHIN);
      return this.#inTurn(() => super.requestOnce('DELETE', path, { signal }));
    };
    return new Promise((goOn) =>
      retry(ask, { until, signal: this.#finished, onWarning: goOn }).then(goOn, goOn),
    );
  }
}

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
