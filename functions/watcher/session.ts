import { once, setMaxListeners } from 'node:events';
import pLimit from 'p-limit';
import { kindOfResource } from '../../shared/domain/owners/kinds/all.ts';
import type { Checkpoint } from '../../shared/domain/records/watcher.ts';
import { areSamePools } from '../../shared/domain/settings/pools.ts';
import { Wakeup } from '../../shared/lib/concurrency.ts';
import { KubeError } from '../../shared/lib/errors.ts';
import { backOff, HOUR, MINUTE, SECOND } from '../../shared/lib/time.ts';
import type { Scope } from '../../shared/ports/cluster.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { requestReview } from '../../shared/services/review.ts';
import { sendDeathsEarly } from './early-deaths.ts';
import type { LeaderElection } from './leader-election.ts';
import type { WatchState } from './plan.ts';
import { isOfOwners, nextStep, overallState, planSession, scopeKey } from './plan.ts';
import type { Source } from './reflector.ts';
import { ClusterRestoredError, Reflector } from './reflector.ts';
import type { SendBuffer } from './send-buffer.ts';
import type { KubeEventSource } from './sources/events.ts';
import type { NodeSource } from './sources/nodes.ts';
import type { OwnerSource } from './sources/owners.ts';
import type { PodSource } from './sources/pods.ts';

/** What outlives a session. */
export interface WatchContext {
  buffer: SendBuffer;
  election: LeaderElection;
  sources: { pods: PodSource; nodes: NodeSource; events: KubeEventSource; owners: OwnerSource };
  /** The resources whose refusal has been logged, so that it is said once. */
  forbidden: Set<Scope['resource']>;
}

export const HEARTBEAT_EVERY = 5 * SECOND;
const CALLS_AT_ONCE = 32;

function sourceOf(sources: WatchContext['sources'], { resource }: Scope): Source {
  const kind = kindOfResource(resource);
  return kind ? sources.owners.of(kind) : sources[resource as 'pods' | 'nodes' | 'events'];
}

/** One stretch of watching, from a checkpoint until the next full relist. It reports, and saves its place, as it goes. */
export class WatchSession {
  readonly #deps: Deps;
  readonly #context: WatchContext;
  readonly #reflectors: Reflector[];
  readonly #poolNames: string[];
  /** The table was judged by other pools, or holds what no list has confirmed, as after a restore. */
  readonly #needsReview: boolean;
  readonly #ending = new AbortController();
  readonly #stateChanged = new Wakeup();
  #checkpoint: Checkpoint;
  /** When this session first reported that the table is caught up. */
  #syncedAt: number | undefined;

  constructor(deps: Deps, context: WatchContext, from: Checkpoint | undefined) {
    // A list is compared with the table. Where that may be behind its queue, an unplanned list is soon repeated.
    const repeatListAfterMs = deps.queueLagMs > 0 ? MINUTE : HOUR;
    const { checkpoint, watches } = planSession(from, deps.config, deps.clock.now(), repeatListAfterMs);
    this.#deps = deps;
    this.#context = context;
    this.#checkpoint = checkpoint;
    this.#poolNames = Object.keys({ ...from?.pools, ...checkpoint.pools });
    this.#needsReview =
      from !== undefined && (from.incomplete || !areSamePools(from.pools, checkpoint.pools));
    const inTurn = pLimit(CALLS_AT_ONCE);
    this.#reflectors = watches.map(
      (watch) =>
        new Reflector(deps, {
          ...watch,
          source: sourceOf(context.sources, watch.scope),
          buffer: context.buffer,
          epoch: checkpoint.epoch,
          inTurn,
          onStateChange: this.#stateChanged.wake,
          onForbidden: (error) => this.#warnOnce(watch.scope, error),
          // A list in mid-session is compared with what was sent, which a queue or a live read may have outrun.
          onGap: () =>
            watch.scope.resource === 'events' ||
            isOfOwners(watch.scope) ||
            this.#relistBy(deps.clock.now() + MINUTE),
        }),
    );
  }

  /** Returns where the next session starts. */
  async run(stop: AbortSignal): Promise<Checkpoint> {
    const end = () => this.#ending.abort();
    const { signal } = this.#ending;
    setMaxListeners(0, signal);
    signal.addEventListener('abort', this.#stateChanged.wake);
    stop.addEventListener('abort', end);
    if (stop.aborted) end();
    const { pods, nodes, owners } = this.#context.sources;
    const early = this.#sendDeathsEarly(signal);
    const tasks = await Promise.all([
      pods.loadFromStore(this.#poolNames),
      nodes.loadFromStore(),
      owners.loadFromStore(),
      this.#needsReview && requestReview(this.#deps, this.#poolNames),
    ]).then(
      () => [...this.#follow(signal), this.#report(signal), this.#explainOrphans(signal)],
      (error) => [Promise.reject(error)],
    );
    const results = await Promise.allSettled([...early, ...tasks].map((task) => task.finally(end)));
    stop.removeEventListener('abort', end);

    const failure = results.find((result) => result.status === 'rejected')?.reason;
    if (failure instanceof ClusterRestoredError) return this.#raiseEpoch(failure, stop);
    if (failure) throw failure;
    await this.#save();
    return this.#checkpoint;
  }

  /** Nodes, then a namespace's pods, then its Events and owners: each is judged in the light of the one before. */
  #follow(signal: AbortSignal): Promise<void>[] {
    const byKey = new Map(this.#reflectors.map((each) => [scopeKey(each.scope), each]));
    const ended = signal.aborted || once(signal, 'abort');
    const needed = Promise.all(
      this.#reflectors.flatMap(({ scope, started }) => (isOfOwners(scope) ? [] : started)),
    );
    return this.#reflectors.map(async (reflector) => {
      const { resource, namespace } = reflector.scope;
      const pods =
        resource !== 'pods' && resource !== 'nodes'
          ? byKey.get(scopeKey({ resource: 'pods', namespace }))
          : undefined;
      const before = pods ?? byKey.get(scopeKey({ resource: 'nodes' }));
      if (before !== reflector) await Promise.race([before?.started, ended]);
      // Readiness does not wait for the owners, so they must not take the others' turns.
      if (isOfOwners(reflector.scope)) await Promise.race([needed, ended]);
      await reflector.run(signal);
    });
  }

  #sendDeathsEarly(signal: AbortSignal): Promise<void>[] {
    const watches = this.#reflectors.filter(({ scope }) => scope.resource === 'pods');
    // With many namespaces, twice the watches would cost more time than they save.
    return watches.length > CALLS_AT_ONCE
      ? []
      : watches.map((each) => sendDeathsEarly(this.#deps, each, this.#checkpoint.epoch, signal));
  }

  async #explainOrphans(signal: AbortSignal): Promise<void> {
    const { clock, log } = this.#deps;
    for (; !signal.aborted; await clock.sleep(SECOND / 2, signal))
      if (this.#syncedAt !== undefined)
        await this.#context.sources.events
          .explainOrphans()
          .catch((error) => log.debug('cannot look for a pod', {}, error));
  }

  /** Sends heartbeats until it is time for a full relist. */
  async #report(signal: AbortSignal): Promise<void> {
    const { clock, log } = this.#deps;
    for (let synced = false; !signal.aborted; ) {
      const woken = this.#stateChanged.next();
      try {
        synced = await this.#heartbeat(synced, signal);
        if (synced && (await this.#isTimeToRelist())) return;
      } catch (error) {
        synced = false;
        log.warn('cannot save the checkpoint', {}, error);
      }
      await clock.sleep(HEARTBEAT_EVERY, woken);
    }
  }

  /**
   * A heartbeat tells the other functions that the table matched the cluster at `at`, and they let timeouts run on that.
   * So the order is fixed: take the time, see that the watches are live, flush what they have sent, save the checkpoint,
   * and only then send the heartbeat. Returns whether it reported that the table is caught up.
   */
  async #heartbeat(wasSynced: boolean, signal: AbortSignal): Promise<boolean> {
    const { buffer } = this.#context;
    const { clock, skew, queueLagMs } = this.#deps;
    const [at, { state, behind }] = [clock.now(), overallState(this.#reflectors)];
    const step = nextStep(state, state === 'live' && (await this.#ping()), wasSynced);
    if (step === 'wait') return false;
    if (step === 'reconnect') for (const reflector of this.#reflectors) reflector.reconnect();
    const connected = step === 'report-synced';
    this.#deps.metrics.set('watcher_connected', Number(connected && behind.length === 0));
    if (connected) {
      // The api picks from a new pool once the checkpoint names it, so its pods get time to pass the queue first.
      if (this.#needsReview && this.#syncedAt === undefined && queueLagMs > 0 && (await buffer.flush()))
        await clock.sleep(queueLagMs, signal);
      await this.#save();
      if (this.#state() !== 'live' || signal.aborted) return false;
      this.#syncedAt ??= at;
    }
    buffer.add({
      type: 'heartbeat',
      at,
      epoch: this.#checkpoint.epoch,
      connected,
      behind: behind.length > 0 ? behind : undefined,
      skewMs: skew?.measured(),
    });
    return connected;
  }

  /** An idle watch on a dead connection looks healthy, so the server is asked as well. Any answer will do. */
  #ping(): Promise<boolean> {
    return this.#deps.cluster.ping().then(
      () => true,
      (error) => error instanceof KubeError && (error.status ?? 500) < 500,
    );
  }

  /** A list is compared with the table, so it waits until this session's first heartbeat has come through the queue. */
  async #isTimeToRelist(): Promise<boolean> {
    const { relistAt, incomplete } = this.#checkpoint;
    if (incomplete) return true;
    if (relistAt > this.#deps.clock.now()) return false;
    return ((await this.#deps.status.read()).contactAt ?? 0) >= (this.#syncedAt ?? 0);
  }

  /**
   * The watches go on during the flush. Positions read after it would cover changes that are still in the buffer, and a
   * crash would lose those for good. So they are read before it, and saved only if it succeeds.
   */
  async #save(): Promise<void> {
    if (this.#syncedAt === undefined && this.#state() !== 'live') return this.#markIncomplete();
    const positions = Object.fromEntries(
      this.#reflectors.flatMap(({ scope, resumeFrom }) =>
        resumeFrom ? [[scopeKey(scope), resumeFrom]] : [],
      ),
    );
    if (!(await this.#context.buffer.flush())) this.#markIncomplete();
    if (!this.#checkpoint.incomplete) this.#checkpoint = { ...this.#checkpoint, positions };
    await this.#context.election.renew(this.#checkpoint);
  }

  /** It retries until the new epoch is stored: the cluster's versions soon pass the old checkpoint, and hide the restore. */
  async #raiseEpoch(cause: ClusterRestoredError, stop: AbortSignal): Promise<Checkpoint> {
    const { clock, log } = this.#deps;
    log.warn('the cluster was restored to an earlier state; everything is read again', {}, cause);
    const checkpoint = {
      ...this.#checkpoint,
      epoch: this.#checkpoint.epoch + 1,
      positions: {},
      incomplete: true,
    };
    for (let attempt = 0; ; attempt++) {
      try {
        await this.#context.election.renew(checkpoint);
        return checkpoint;
      } catch (error) {
        if (stop.aborted) throw error;
        await clock.sleep(backOff(attempt, 100, 5 * SECOND), stop);
      }
    }
  }

  #state(): WatchState {
    return overallState(this.#reflectors).state;
  }

  #markIncomplete(): void {
    this.#checkpoint = { ...this.#checkpoint, incomplete: true };
  }

  #relistBy(time: number): void {
    this.#checkpoint = { ...this.#checkpoint, relistAt: Math.min(this.#checkpoint.relistAt, time) };
  }

  #warnOnce(scope: Scope, error: KubeError): void {
    const { forbidden } = this.#context;
    if (forbidden.has(scope.resource)) return;
    forbidden.add(scope.resource);
    this.#deps.log.warn(
      `podvigil may not list and watch ${scope.resource}, so it will explain less`,
      { watch: scopeKey(scope) },
      error,
    );
  }
}
