import { setMaxListeners } from 'node:events';
import type { Checkpoint } from '../../shared/domain/records.ts';
import { namespacesOf } from '../../shared/domain/settings/pools.ts';
import type { Config } from '../../shared/domain/settings/types.ts';
import { KubeError } from '../../shared/lib/errors.ts';
import { backOff, HOUR, MINUTE, SECOND, sleep } from '../../shared/lib/time.ts';
import type { Scope } from '../../shared/ports/cluster.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { readStatus } from '../../shared/services/status.ts';
import type { LeaderElection } from './leader-election.ts';
import { ClusterRestoredError, Reflector, scopeKey } from './reflector.ts';
import type { SendBuffer } from './send-buffer.ts';
import type { EventSource } from './sources/events.ts';
import type { NodeSource } from './sources/nodes.ts';
import type { PodSource } from './sources/pods.ts';

export interface Parts {
  buffer: SendBuffer;
  election: LeaderElection;
  feeds: { pods: PodSource; nodes: NodeSource; events: EventSource };
  /** The resources whose refusal has been logged. It outlives a session, so that it is said once. */
  refused: Set<Scope['resource']>;
}

export const HEARTBEAT_EVERY = 5 * SECOND;

export function scopesOf({ pools }: Config): Scope[] {
  const namespaces = namespacesOf(pools);
  const scopes = namespaces.flatMap((namespace): Scope[] => [
    { resource: 'pods', namespace },
    { resource: 'events', namespace },
  ]);
  // Events about nodes land in `default`.
  const seesNodeEvents = namespaces.includes(undefined) || namespaces.includes('default');
  const nodeEvents: Scope[] = seesNodeEvents
    ? []
    : [{ resource: 'events', namespace: 'default', fieldSelector: 'involvedObject.kind=Node' }];
  return [{ resource: 'nodes' }, ...scopes, ...nodeEvents];
}

/** One stretch of watching, from a checkpoint until the next full relist. It reports, and saves its place, as it goes. */
export class WatchSession {
  readonly #deps: Deps;
  readonly #parts: Parts;
  readonly #streams: Reflector[];
  readonly #ending = new AbortController();
  readonly #formerPools: string[];
  #checkpoint: Checkpoint;
  #stir = new AbortController();
  #syncedAt: number | undefined;
  #lostSome = false;
  /** The last heartbeat said that the table is caught up. */
  #vouching = false;

  constructor(deps: Deps, parts: Parts, from: Checkpoint | undefined) {
    const { config, store, clock } = deps;
    const pools = Object.fromEntries(config.pools.map(({ name, fingerprint }) => [name, fingerprint]));
    // Compared as text, since order counts: a pod belongs to the first pool that matches.
    const routine = from !== undefined && JSON.stringify(from.pools) === JSON.stringify(pools);
    const relist = !routine || from.relistAt <= clock.now();
    // A shared table may have been behind its queue when it was compared, so an unplanned list is soon repeated.
    const planned = routine && from.relistAt > 0;
    const nextRelist = clock.now() + (planned || store.exclusive ? HOUR : MINUTE);
    this.#deps = deps;
    this.#parts = parts;
    this.#formerPools = Object.keys(from?.pools ?? {});
    this.#checkpoint = {
      epoch: from?.epoch ?? 0,
      positions: from?.positions ?? {},
      pools,
      relistAt: relist ? nextRelist : from.relistAt,
    };
    this.#streams = scopesOf(config).map((scope) => {
      const { epoch, positions } = this.#checkpoint;
      const isEvents = scope.resource === 'events';
      // Pods that a changed config takes in need the Events that were passed over.
      const position = isEvents && !routine ? undefined : positions[scopeKey(scope)];
      return new Reflector(deps, {
        scope,
        feed: parts.feeds[scope.resource],
        buffer: parts.buffer,
        epoch,
        position,
        relist: relist && !isEvents,
        onStateChange: () => this.#stir.abort(),
        onForbidden: (error) => this.#warnOnce(scope, error),
        onGap: () => isEvents || this.#relistSoon(),
      });
    });
  }

  #warnOnce(scope: Scope, error: KubeError): void {
    const { resource } = scope;
    if (this.#parts.refused.has(resource)) return;
    this.#parts.refused.add(resource);
    const message = `podvigil may not list and watch ${resource}, so it will explain less`;
    this.#deps.log.warn(message, { watch: scopeKey(scope) }, error);
  }

  /** A list in mid-session is compared with what was sent, which a queue or a live read may have outrun. */
  #relistSoon(): void {
    const relistAt = Math.min(this.#checkpoint.relistAt, this.#deps.clock.now() + MINUTE);
    this.#checkpoint = { ...this.#checkpoint, relistAt };
  }

  /** Returns where the next session starts. */
  async run(stop: AbortSignal): Promise<Checkpoint> {
    const { feeds } = this.#parts;
    const end = () => this.#ending.abort();
    const { signal } = this.#ending;
    setMaxListeners(0, signal);
    signal.addEventListener('abort', () => this.#stir.abort());
    await Promise.all([
      feeds.pods.loadFromStore([...new Set([...this.#formerPools, ...Object.keys(this.#checkpoint.pools)])]),
      feeds.nodes.loadFromStore(),
    ]);

    stop.addEventListener('abort', end);
    if (stop.aborted) end();
    const results = await Promise.allSettled(
      [...this.#streams.map((stream) => this.#follow(stream)), this.#report(), this.#explainOrphans()].map(
        (work) => work.finally(end),
      ),
    );
    stop.removeEventListener('abort', end);

    const failure = results.find((result) => result.status === 'rejected')?.reason;
    if (failure instanceof ClusterRestoredError) {
      this.#deps.log.warn(
        'the cluster was restored to an earlier state; everything is read again',
        {},
        failure,
      );
      const rewound = {
        epoch: this.#checkpoint.epoch + 1,
        positions: {},
        pools: this.#checkpoint.pools,
        relistAt: 0,
      };
      await this.#insistOn(rewound, stop);
      return rewound;
    }
    if (failure) throw failure;
    await this.#save();
    return this.#checkpoint;
  }

  /** The cluster's versions soon pass the old checkpoint again, and then nothing would show the restore. */
  async #insistOn(checkpoint: Checkpoint, stop: AbortSignal): Promise<void> {
    for (let attempt = 0; ; attempt++) {
      try {
        return void (await this.#parts.election.renew(checkpoint));
      } catch (error) {
        if (stop.aborted) throw error;
        await sleep(backOff(attempt, 100, 5 * SECOND), stop);
      }
    }
  }

  /** Nodes, then pods, then Events: each is judged in the light of the one before. */
  async #follow(stream: Reflector): Promise<void> {
    const { signal } = this.#ending;
    const order = ['nodes', 'pods', 'events'];
    const earlier = this.#streams.filter(
      ({ scope }) => order.indexOf(scope.resource) < order.indexOf(stream.scope.resource),
    );
    while (!signal.aborted && earlier.some(({ state }) => state === 'syncing')) await sleep(10, signal);
    await stream.run(signal);
  }

  async #explainOrphans(): Promise<void> {
    const { signal } = this.#ending;
    while (!signal.aborted) {
      await sleep(SECOND / 2, signal);
      if (this.#syncedAt === undefined || signal.aborted) continue;
      await this.#parts.feeds.events
        .explainOrphans()
        .catch((error) => this.#deps.log.debug('cannot look for a pod', {}, error));
    }
  }

  async #report(): Promise<void> {
    while (!this.#ending.signal.aborted) {
      this.#stir = new AbortController();
      const { signal } = this.#stir;
      try {
        if (await this.#beat()) return;
      } catch (error) {
        this.#deps.log.warn('cannot save the checkpoint', {}, error);
      }
      await sleep(HEARTBEAT_EVERY, signal);
    }
  }

  /** Returns true when it is time for a full relist. */
  async #beat(): Promise<boolean> {
    const { clock, cluster, metrics } = this.#deps;
    const vouched = this.#vouching;
    this.#vouching = false;
    const failing = this.#streams.some(({ state }) => state === 'failing');
    if (!failing && this.#streams.some(({ state }) => state === 'syncing')) return false;

    // An idle watch on a dead connection looks healthy, so the server is asked as well. Any answer will do.
    const at = clock.now();
    const connected =
      !failing &&
      (await cluster.ping().then(
        () => true,
        (error) => error instanceof KubeError && (error.status ?? 500) < 500,
      ));
    metrics.set('watcher_connected', Number(connected));
    // The server may answer again long before a watch on a dead connection times out.
    if (vouched && !failing && !connected) for (const stream of this.#streams) stream.reconnect();
    if (connected) {
      await this.#save();
      if (!vouched) await this.#parts.buffer.arrivals.wait(this.#ending.signal);
      const inDoubt = this.#streams.some(({ state }) => state === 'syncing' || state === 'failing');
      if (inDoubt || this.#ending.signal.aborted) return false;
    }
    this.#vouching = connected;
    this.#parts.buffer.add({ type: 'heartbeat', at, epoch: this.#checkpoint.epoch, connected });
    if (!connected) return false;

    this.#syncedAt ??= at;
    const hasDrained = async () => ((await readStatus(this.#deps)).contactAt ?? 0) >= (this.#syncedAt ?? at);
    return this.#checkpoint.relistAt <= at && (this.#lostSome || (await hasDrained()));
  }

  /** Positions are read first, and saved only once all that came before them is safe. */
  async #save(): Promise<void> {
    if (
      this.#syncedAt === undefined &&
      this.#streams.some(({ state }) => state === 'syncing' || state === 'failing')
    ) {
      // The list that this session owes is not done, so the next one owes it still.
      this.#checkpoint = { ...this.#checkpoint, relistAt: 0 };
      return;
    }
    const positions = Object.fromEntries(
      this.#streams.flatMap(({ scope, position }) => (position ? [[scopeKey(scope), position]] : [])),
    );
    const safe = await this.#parts.buffer.flush();
    this.#lostSome ||= !safe;
    this.#checkpoint = this.#lostSome
      ? { ...this.#checkpoint, relistAt: 0 }
      : { ...this.#checkpoint, positions };
    await this.#parts.election.renew(this.#checkpoint);
  }
}
