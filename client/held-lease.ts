import type { Lease, Verdict } from '../shared/contract.ts';
import { Wakeup } from '../shared/lib/concurrency.ts';
import { DAY, SECOND, sleep } from '../shared/lib/time.ts';
import { asDuration, type Connection, pathTo, toMs } from './connection.ts';
import { LeaseBrokenError, ProblemError } from './errors.ts';
import { retryDelay } from './outage.ts';
import { requestPod } from './polling.ts';
import type { Waiter } from './waiter.ts';

const POLL = 20 * SECOND;
const RELEASE_TIMEOUT = 3 * SECOND;

export interface HeldLeaseOptions {
  /** The service chooses, by default. */
  ttl?: string;
  holder?: string;
  key?: string;
  /** Whether it may keep a request open. If not, it only renews, and someone else calls `look` when there is news. */
  mayWatch?(): boolean;
  /** If it neither watches nor renews, it runs out, and is taken again once it may. */
  mayRenew?(): boolean;
  /** Called when the status changes. */
  onChange?(lease: Lease): void;
  onDraining?(lease: Lease): void;
  /** Told when it has run out and must wait to be taken again, and when that wait is over. */
  onInLine?(isInLine: boolean): void;
  onWarning?(message: string): void;
}

/** Keeps a lease alive until it breaks or is released. An outage of the service breaks nothing. */
export class HeldLease {
  /** Fires with a `LeaseBrokenError`. */
  readonly signal: AbortSignal;
  lease: Lease;
  readonly #connection: Connection;
  #pool: string;
  readonly #options: HeldLeaseOptions;
  readonly #restarts: number;
  readonly #broken = new AbortController();
  readonly #released = new AbortController();
  readonly #wakeup = new Wakeup();
  readonly #waiter: Waiter;
  readonly #renewing: Promise<void>;
  #releasing: Promise<void> | undefined;

  constructor(connection: Connection, pool: string, lease: Lease, options: HeldLeaseOptions) {
    this.#connection = connection;
    this.#pool = pool;
    this.#options = options;
    this.#restarts = lease.pod.restarts;
    this.lease = lease;
    this.signal = this.#broken.signal;
    if (lease.status === 'draining') options.onDraining?.(lease);
    this.#waiter = connection.waiter();
    this.#renewing = this.#renewLoop().finally(this.#waiter.close);
  }

  get isReleased(): boolean {
    return this.#released.signal.aborted;
  }

  /** Has it ask at once, if it is not watching. */
  look(): void {
    this.#wakeup.wake();
  }

  /** It may be called twice. A lease that cannot be released expires by itself. */
  release(): Promise<void> {
    this.#releasing ??= this.#release();
    return this.#releasing;
  }

  async #release(): Promise<void> {
    this.#released.abort();
    this.look();
    await this.#renewing;
    await this.#connection
      .request('DELETE', pathTo('leases', this.lease.id), { signal: AbortSignal.timeout(RELEASE_TIMEOUT) })
      .catch(() => {});
  }

  async #renewLoop(): Promise<void> {
    const { signal } = this.#released;
    let inOutage = false;
    const { mayWatch = () => true, mayRenew = () => true } = this.#options;
    let woken = this.#wakeup.next();
    while (!signal.aborted && !this.signal.aborted) {
      if (!mayWatch()) await sleep(toMs(this.lease.ttl) * (0.3 + Math.random() / 10), woken);
      woken = this.#wakeup.next();
      if (!mayWatch() && !mayRenew()) continue;
      try {
        this.#update(await this.#renew(inOutage || !mayWatch() ? 0 : POLL, signal));
        if (inOutage) this.#options.onWarning?.('podvigil is watching the pod again');
        inOutage = false;
        await this.#waiter.rest(Infinity, signal);
      } catch (error) {
        if (signal.aborted) return;
        if (!inOutage && error instanceof Error)
          this.#options.onWarning?.(`${error.message}; the work goes on, unwatched`);
        inOutage = true;
        await sleep(retryDelay(2), signal);
      }
    }
  }

  #update(lease: Lease): void {
    const was = this.lease.status;
    this.lease = lease;
    if (this.isReleased) return;
    if (lease.status !== was) this.#options.onChange?.(lease);
    if (lease.status === 'broken') this.#broken.abort(new LeaseBrokenError(lease));
    else if (lease.status === 'draining' && was !== 'draining') this.#options.onDraining?.(lease);
  }

  async #renew(waitMs: number, signal: AbortSignal): Promise<Lease> {
    const { id, status } = this.lease;
    try {
      return await this.#connection.request('PUT', pathTo('leases', id), {
        input: { wait: asDuration(waitMs), status },
        waitMs,
        waiter: this.#waiter,
        signal,
      });
    } catch (error) {
      if (error instanceof ProblemError && error.code === 'lease-not-found') return this.#reacquire(signal);
      throw error;
    }
  }

  /** The lease has expired, as in an outage. If the service no longer knows it, the same restart count shows that the work still runs. */
  async #reacquire(signal: AbortSignal): Promise<Lease> {
    const { namespace, name, uid } = this.lease.pod;
    try {
      const lease = await this.#rejoin(signal);
      return lease.rejoined || lease.pod.restarts === this.#restarts
        ? lease
        : {
            ...lease,
            status: 'broken',
            summary: 'Its main container restarted while podvigil was out of reach.',
          };
    } catch (error) {
      if (!(error instanceof ProblemError)) throw error;
      if (error.code === 'pod-dead' || error.code === 'pod-not-found')
        return this.#brokenBy(error.problem.pod);
      if (error.problem.status >= 500) throw error;
      // Its pool may have been renamed, or the pod may have left it. Either way the pod itself can still be asked about.
      const pod = await this.#connection.request<Verdict>('GET', pathTo('pods', namespace, name), {
        input: { uid, left: true },
        signal,
      });
      if (pod.stopped || pod.state === 'gone' || pod.state === 'lost') return this.#brokenBy(pod);
      if (pod.pool === null || pod.pool === this.#pool) throw error;
      this.#pool = pod.pool;
      return this.#reacquire(signal);
    }
  }

  /** Only a pod that has no room is waited for in line. Any other refusal is an outage, through which the work goes on. */
  #rejoin(signal: AbortSignal): Promise<Lease> {
    const { ttl, holder, key, onWarning, onInLine } = this.#options;
    const { namespace, name, uid } = this.lease.pod;
    const path = pathTo('pools', this.#pool, 'leases');
    const terms = { pod: `${namespace}/${name}`, uid, ttl, rejoin: this.lease.id };
    const ask = (wait: number) =>
      requestPod<Lease>(this.#connection, 'POST', path, { holder, key, wait, signal }, terms);
    return ask(0).catch((error) => {
      if (!(error instanceof ProblemError && error.code === 'no-pod-available')) throw error;
      onWarning?.('a lease has run out, and waits in line for its pod');
      onInLine?.(true);
      return ask(DAY).finally(() => onInLine?.(false));
    });
  }

  #brokenBy(verdict: Verdict | undefined): Lease {
    const summary = 'It disappeared while podvigil was out of reach.';
    const pod =
      verdict?.uid === this.lease.pod.uid
        ? verdict
        : { ...this.lease.pod, state: 'gone' as const, selectable: false, summary };
    return { ...this.lease, status: 'broken', pod, cause: pod.cause, summary: pod.summary };
  }
}
