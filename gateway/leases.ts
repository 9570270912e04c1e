import { hostname } from 'node:os';
import type { Client } from '../client/client.ts';
import { pathTo } from '../client/connection.ts';
import { ProblemError } from '../client/errors.ts';
import { HeldLease } from '../client/held-lease.ts';
import type { SelectOptions } from '../client/polling.ts';
import { requestPod } from '../client/polling.ts';
import type { Lease } from '../shared/contract.ts';
import { podName } from '../shared/lib/terminal.ts';
import type { GatewayFlags } from './settings.ts';

/**
 * The gateway's leases: one for each connection.
 *
 * A holder hears of its pod's death through a request that it keeps open, and thousands of connections cannot each
 * keep one. So the oldest lease on a pod is its watcher, and the others only renew. When the watcher has news, it has
 * the others ask at once. When it is released, the next oldest is woken to take over, or the pod would go unwatched.
 */

const HOST = hostname();
/** On any backend, so that a lease which is left to run out is back in time. */
const TTL = '60s';

export interface Arrival {
  key: string | undefined;
  source: string;
  signal: AbortSignal;
  /** Its place in line, which it gets back if a pod refuses it. */
  ticket?: string;
  /** Called when it has to wait, for a pod or for the service. */
  onDelay(): void;
}

export interface TakenLease {
  held: HeldLease;
  /** While its client may be dead, the lease is not renewed. */
  setInDoubt(isInDoubt: boolean): void;
  /** Has the listener told when the lease waits to be taken again, and when it no longer does. */
  whenInLine(listener: (isInLine: boolean) => void): void;
  release(): Promise<void>;
}

interface Holding {
  held: HeldLease;
  source: string;
  /** Its pod was not draining when it began. */
  beganHeld: boolean;
}

function addTo<T>(groups: Map<string, Set<T>>, key: string, member: T): () => void {
  const group = groups.get(key) ?? new Set();
  groups.set(key, group.add(member));
  return () => void (group.delete(member) && group.size === 0 && groups.delete(key));
}

export class GatewayLeases {
  readonly #client: Client;
  readonly #flags: GatewayFlags;
  readonly #warn: (message: string) => void;
  readonly #byKey = new Map<string, Set<Holding>>();
  /** For each pod, the functions that wake its leases, the watcher's first. */
  readonly #byPod = new Map<string, Set<() => void>>();

  constructor(client: Client, flags: GatewayFlags, warn: (message: string) => void) {
    this.#client = client;
    this.#flags = flags;
    this.#warn = warn;
  }

  /** `wait` is also how long an outage of the service is sat out. */
  async take(caller: Arrival, wait: number, exclude: string[]): Promise<TakenLease> {
    const { key, source, signal, ticket } = caller;
    const { pool, namespace, selector } = this.#flags;
    const holder = `${source} via ${HOST}`;
    const deadline = performance.now() + wait;
    const left = () => Math.max(0, deadline - performance.now());
    const onWarning = (message: string) => {
      this.#warn(message);
      caller.onDelay();
    };
    const ask = (more: SelectOptions, extra: Record<string, string | boolean | undefined>) =>
      requestPod<Lease>(
        this.#client,
        'POST',
        pathTo('pools', pool, 'leases'),
        { key, holder, signal, namespace, selector, reconnectFor: left(), onWarning, ...more },
        { ttl: TTL, ...extra },
      );

    const { lease: shared, isOwn } = this.#sharedWith(caller, exclude);
    if (shared) {
      const rejoin = isOwn && shared.status === 'draining' ? shared.id : undefined;
      // That pod may be full or dead by now. Then the key's next pod will do.
      const lease = await ask({}, { pod: podName(shared.pod), uid: shared.pod.uid, rejoin }).catch((error) =>
        error instanceof ProblemError ? undefined : Promise.reject(error),
      );
      const taken = lease && this.#hold(lease, caller, holder);
      if (taken && (isOwn || lease.status === 'held')) return taken;
      await taken?.release();
    }
    const onQueued: SelectOptions['onQueued'] = (_position, _reason, issued) => {
      caller.ticket = issued;
      caller.onDelay();
    };
    const strategy = key === undefined ? 'least-loaded' : 'sticky';
    const place = ticket ? { ticket, reuseTicket: true } : {};
    return this.#hold(await ask({ wait: left(), exclude, onQueued, strategy }, place), caller, holder);
  }

  /**
   * A lease of this key's open connections, and the client's own if it has one. A draining pod is only for a client
   * that was on it before, so that new work cannot keep it from ever falling idle.
   */
  #sharedWith({ key, source }: Arrival, exclude: string[]): { lease?: Lease; isOwn: boolean } {
    const open = [...((key !== undefined && this.#byKey.get(key)) || [])].filter(
      ({ held }) => !exclude.includes(podName(held.lease.pod)),
    );
    const own = open.findLast((each) => each.source === source && each.beganHeld);
    const holding = own ?? open.find(({ held }) => held.lease.status === 'held');
    return { lease: holding?.held.lease, isOwn: own !== undefined };
  }

  #hold(lease: Lease, { key, source }: Arrival, holder: string): TakenLease {
    const { uid } = lease.pod;
    const look = () => held.look();
    const watcherOfPod = () => this.#byPod.get(uid)?.values().next().value;
    const tellOthers = () => {
      if (watcherOfPod() === look) for (const other of this.#byPod.get(uid) ?? []) other();
    };
    let leavePod: (() => void) | undefined = addTo(this.#byPod, uid, look);
    let onInLine: ((isInLine: boolean) => void) | undefined;
    const held = new HeldLease(this.#client, this.#flags.pool, lease, {
      ttl: TTL,
      key,
      holder,
      mayWatch: () => watcherOfPod() === look,
      mayRenew: () => leavePod !== undefined,
      onChange: tellOthers,
      onInLine: (isInLine) => onInLine?.(isInLine),
      // This includes the end of an outage, when the others are due for renewal.
      onWarning: (message) => {
        this.#warn(message);
        tellOthers();
      },
    });
    const holding = { held, source, beganHeld: lease.status === 'held' };
    const joinKey = () => (key === undefined ? undefined : addTo(this.#byKey, key, holding));
    let leaveKey = joinKey();
    /** A lease that is not renewed watches no pod, and lets no other connection follow it. */
    const stepAside = () => {
      const wasWatching = watcherOfPod() === look;
      leavePod?.();
      leaveKey?.();
      leavePod = undefined;
      if (wasWatching) watcherOfPod()?.();
    };
    const setInDoubt = (isInDoubt: boolean) => {
      if (isInDoubt) stepAside();
      else if (!leavePod && !held.isReleased) {
        [leavePod, leaveKey] = [addTo(this.#byPod, uid, look), joinKey()];
        look();
      }
    };
    const release = () => {
      stepAside();
      return held.release();
    };
    // A broken lease watches nothing, and a slow client may keep its connection for long.
    held.signal.addEventListener('abort', release);
    const whenInLine: TakenLease['whenInLine'] = (listener) => {
      onInLine = listener;
    };
    return { held, setInDoubt, whenInLine, release };
  }
}
