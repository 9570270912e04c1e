import { setTimeout as delay } from 'node:timers/promises';
import { Client } from '../../../client/client.ts';
import { pathTo, type RequestOptions } from '../../../client/connection.ts';
import { isOutage, ProblemError } from '../../../client/errors.ts';
import type { Lease } from '../../../shared/contract.ts';
import { limiter } from '../../../shared/lib/concurrency.ts';
import { SECOND } from '../../../shared/lib/time.ts';
import { lightFetch } from './light-fetch.ts';

const MAX_BRIEF_REQUESTS = 32;
const GIVE_BACK_WITHIN = 10 * SECOND;
const GIVE_BACK_EVERY = 2 * SECOND;
/** After so many the lease has expired anyway. */
const GIVE_BACK_TRIES = 30;

/** A client for a process that holds thousands of leases, and lives long enough to give back every one. */
export class LeaseClient extends Client {
  /** When a pod or the service comes or goes, every lease has a request to make at once. */
  readonly #inTurn = limiter(MAX_BRIEF_REQUESTS);

  protected override fetch = lightFetch;

  override request<T>(method: string, path: string, options: RequestOptions = {}): Promise<T> {
    if (method === 'POST') return this.#askForLease(path, options) as Promise<T>;
    if (method === 'DELETE') return this.#giveBack(path) as Promise<T>;
    const send = () => super.request<T>(method, path, options);
    return options.waitMs ? send() : this.#inTurn(send);
  }

  /** A request that was cut off could have been granted unseen. So it runs to its end, and what it brings is given back. */
  async #askForLease(path: string, { signal, ...options }: RequestOptions): Promise<Lease> {
    signal?.throwIfAborted();
    const answer = super.request<Lease>('POST', path, options);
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

  /** Resolves after the first try. The others keep neither the caller nor the process waiting. */
  async #giveBack(path: string, tries = GIVE_BACK_TRIES): Promise<void> {
    const signal = AbortSignal.timeout(GIVE_BACK_WITHIN);
    await this.#inTurn(() => super.request('DELETE', path, { signal })).catch((error) => {
      if (tries > 1 && (signal.aborted || isOutage(error)))
        void delay(GIVE_BACK_EVERY, undefined, { ref: false }).then(() => this.#giveBack(path, tries - 1));
    });
  }
}
