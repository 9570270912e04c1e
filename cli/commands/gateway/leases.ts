import { hostname } from 'node:os';
import type { Client } from '../../../client/client.ts';
import { pathTo } from '../../../client/connection.ts';
import { ProblemError } from '../../../client/errors.ts';
import { HeldLease } from '../../../client/held-lease.ts';
import type { SelectOptions } from '../../../client/polling.ts';
import { requestPod } from '../../../client/polling.ts';
import type { Lease } from '../../../shared/contract.ts';
import { podName } from '../../output/verdict.ts';
import type { GatewayFlags } from './settings.ts';

/** The gateway's leases: one for each connection. */

export interface Caller {
  key: string | undefined;
  source: string;
  signal: AbortSignal;
  onQueued(position: number): void;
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
  /** Of the leases on one pod only the first keeps a request open, and it tells the others. */
  readonly #byPod = new Map<string, Set<() => void>>();

  constructor(client: Client, flags: GatewayFlags, warn: (message: string) => void) {
    this.#client = client;
    this.#flags = flags;
    this.#warn = warn;
  }

  /** `wait` is also how long an outage of the service is sat out. */
  async take(
    caller: Caller,
    wait: number,
    exclude: string[],
  ): Promise<{ held: HeldLease; release(): Promise<void> }> {
    const { key, source, signal, onQueued } = caller;
    const { pool, namespace, selector } = this.#flags;
    const holder = `${source} via ${hostname()}`;
    const options = { key, holder, signal, namespace, selector, reconnectFor: wait, onWarning: this.#warn };
    const ask = (more: SelectOptions, named = {}) =>
      requestPod<Lease>(
        this.#client,
        'POST',
        pathTo('pools', pool, 'leases'),
        { ...options, ...more },
        named,
      );

    const shared = this.#podOf(caller, exclude);
    const again =
      shared &&
      (await ask({}, shared).catch((error) =>
        error instanceof ProblemError ? undefined : Promise.reject(error),
      ));
    const lease =
      again ??
      (await ask({ wait, exclude, onQueued, strategy: key === undefined ? 'least-loaded' : 'sticky' }));
    return this.#hold(lease, caller, holder);
  }

  /**
   * The pod that this key's open connections have. A draining one is only for a client that was on it before, so
   * that new work cannot keep it from ever falling idle.
   */
  #podOf({ key, source }: Caller, exclude: string[]) {
    const open = [...((key !== undefined && this.#byKey.get(key)) || [])].filter(
      ({ held }) => !exclude.includes(podName(held.lease.pod)),
    );
    const own = open.findLast(
      (each) => each.source === source && each.beganHeld && each.held.lease.status === 'draining',
    );
    const lease = (own ?? open.find(({ held }) => held.lease.status === 'held'))?.held.lease;
    return lease && { pod: podName(lease.pod), uid: lease.pod.uid, rejoin: own && lease.id };
  }

  #hold(lease: Lease, { key, source }: Caller, holder: string) {
    const { uid } = lease.pod;
    const look = () => held.look();
    const watcherOfPod = () => this.#byPod.get(uid)?.values().next().value;
    const leavePod = addTo(this.#byPod, uid, look);
    const held = new HeldLease(this.#client, this.#flags.pool, lease, {
      key,
      holder,
      mayWatch: () => watcherOfPod() === look,
      onChange: () => {
        if (watcherOfPod() === look) for (const other of this.#byPod.get(uid) ?? []) other();
      },
      onWarning: this.#warn,
    });
    const leaveKey =
      key === undefined
        ? undefined
        : addTo(this.#byKey, key, { held, source, beganHeld: lease.status === 'held' });
    const release = () => {
      const wasWatching = watcherOfPod() === look;
      leavePod();
      leaveKey?.();
      if (wasWatching) watcherOfPod()?.();
      return held.release();
    };
    return { held, release };
  }
}
