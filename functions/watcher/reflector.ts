import type { LimitFunction } from 'p-limit';
import { resourceVersionOf } from '../../shared/domain/facts/project-common.ts';
import type { Stamp } from '../../shared/domain/snapshots/types.ts';
import { compareRv } from '../../shared/domain/snapshots/version.ts';
import { hasKubeStatus, KubeError, messageOf, PodvigilError } from '../../shared/lib/errors.ts';
import { integer, type Json, string } from '../../shared/lib/json.ts';
import { backOff, MINUTE, SECOND } from '../../shared/lib/time.ts';
import type { ListPage, Scope, WatchEvent } from '../../shared/ports/cluster.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { catchUpDetector } from './catch-up-detector.ts';
import type { WatchPlan, WatchState } from './plan.ts';
import { isOfOwners, scopeKey } from './plan.ts';
import type { SendBuffer } from './send-buffer.ts';

/** Turns one resource's objects into observations. */
export interface Source {
  /** `since` is the version up to which this scope had been followed, if it had. */
  beginList(
    scope: Scope,
    since: string | undefined,
  ): { add(raw: Json, stamp: Stamp): void; end(stamp: Stamp): void };
  change(raw: Json, stamp: Stamp, how: { deleted?: true; replayed?: true }): void;
}

/** The cluster's versions have gone back, as they do when etcd is restored. */
export class ClusterRestoredError extends PodvigilError {}

const PAGE = 500;
const FORBIDDEN_RETRY = MINUTE;

export interface ReflectorOptions extends WatchPlan {
  source: Source;
  buffer: SendBuffer;
  epoch: number;
  /** Shared by all reflectors, so that a thousand of them do not ask at once. */
  inTurn: LimitFunction;

  onStateChange(): void;
  onForbidden(error: KubeError): void;
  /** Some changes can no longer be watched, and a list stands in for them. */
  onGap(): void;
}

/** Lists and watches one resource in one namespace, for as long as the signal allows, through every error. */
export class Reflector {
  readonly scope: Scope;
  #start = () => {};
  /** Everything up to this version has been handed to the send buffer. */
  position: string | undefined;
  state: WatchState = 'syncing';
  /** Why it last failed. */
  fault = '';
  /** Resolves once it is first anything but syncing. */
  readonly started = new Promise<void>((resolve) => {
    this.#start = resolve;
  });
  readonly #deps: Deps;
  readonly #options: ReflectorOptions;
  #mustList: boolean;
  #failures = 0;
  #attempt = new AbortController();

  constructor(deps: Deps, options: ReflectorOptions) {
    this.#deps = deps;
    this.#options = options;
    this.scope = options.scope;
    this.position = options.position;
    this.#mustList = options.mustList;
  }

  async run(stop: AbortSignal): Promise<void> {
    const giveUp = () => this.#attempt.abort();
    stop.addEventListener('abort', giveUp);
    while (!stop.aborted) {
      this.#attempt = new AbortController();
      const { signal } = this.#attempt;
      try {
        // A watch from a version in the future answers 200 and stays silent, so the version is checked first.
        const head = this.#mustList
          ? await this.#list(signal)
          : this.#checked((await this.#page(1, undefined, signal)).resourceVersion);
        await this.#watch(head, signal);
      } catch (error) {
        if (error instanceof ClusterRestoredError) throw error;
        if (!signal.aborted) await this.#deps.clock.sleep(this.#recover(error), stop);
      }
    }
  }

  /** Where a later session may resume. One that still owes a list has no such place. */
  get resumeFrom(): string | undefined {
    return this.#mustList && (this.state === 'failing' || isOfOwners(this.scope)) ? undefined : this.position;
  }

  /** Drops a watch whose connection may be dead. It is not believed again until it has caught up. */
  reconnect(): void {
    if (this.state !== 'live') return;
    this.#attempt.abort();
    this.fault = 'the API server did not answer';
    this.#become('failing');
  }

  #page(limit: number, next: string | undefined, signal: AbortSignal): Promise<ListPage> {
    return this.#options.inTurn(() => this.#deps.cluster.list(this.scope, limit, next, signal));
  }

  #checked(head: string): string {
    if (compareRv(head, this.position ?? '') >= 0) return head;
    throw new ClusterRestoredError(
      `the version of ${scopeKey(this.scope)} went back from ${this.position} to ${head}`,
    );
  }

  #stamp(rv: string): Stamp {
    return { epoch: this.#options.epoch, rv, at: this.#deps.clock.now() };
  }

  /** Objects are stamped with the list's version, not their own, so that a fresh list always wins. */
  async #list(signal: AbortSignal): Promise<string> {
    const { source, buffer } = this.#options;
    const listing = source.beginList(this.scope, this.position);
    let page = await this.#page(PAGE, undefined, signal);
    const version = this.#checked(page.resourceVersion);
    for (;;) {
      const stamp = this.#stamp(version);
      for (const raw of page.items) listing.add(raw, stamp);
      await buffer.room();
      if (!page.next) break;
      page = await this.#page(PAGE, page.next, signal);
    }
    listing.end(this.#stamp(version));
    this.#deps.metrics.count('watcher_relists_total', { resource: this.scope.resource });
    this.position = version;
    this.#mustList = false;
    return version;
  }

  /**
   * A resumed watch first replays what it missed, and the API server does not say where that ends. `head` is the cluster's
   * version when the watch began. Reaching it proves that the watch is live, but a quiet namespace never does, so a short
   * silence counts too. If a change older than `head` comes after all, the watch goes back to syncing.
   */
  async #watch(head: string, signal: AbortSignal): Promise<void> {
    const { cluster, clock } = this.#deps;
    const openedAt = clock.monotonic();
    const hasLasted = () => clock.monotonic() - openedAt > SECOND;
    const batches = await this.#options.inTurn(() =>
      cluster.watch(this.scope, this.position ?? head, signal),
    );
    const catchingUp = this.state !== 'live';
    const goLive = () => signal.aborted || this.#become('live');
    const detector = catchUpDetector(clock, goLive);
    const isBehind = () => compareRv(this.position ?? '', head) < 0;
    const noteProgress = () => (isBehind() ? this.state === 'live' || detector.idle() : goLive());
    try {
      noteProgress();
      for await (const batch of batches) {
        detector.busy();
        const before = this.position;
        for (const event of batch) this.#handle(event, head);
        if (catchingUp && this.position !== before && isBehind() && this.state === 'live')
          this.#become('syncing');
        await this.#options.buffer.room();
        noteProgress();
      }
    } finally {
      detector.busy();
      if (hasLasted()) this.#failures = 0;
    }
    // A server or proxy that hangs up at once must not be hammered.
    if (!hasLasted()) await clock.sleep(backOff(this.#failures++, 50, 5 * SECOND), signal);
  }

  #handle({ type, object }: WatchEvent, head: string): void {
    if (type === 'ERROR')
      throw new KubeError(`the watch ended: ${string(object.message)}`, integer(object.code));
    const rv = resourceVersionOf(object);
    if (type !== 'BOOKMARK')
      this.#options.source.change(object, this.#stamp(rv), {
        deleted: type === 'DELETED' || undefined,
        replayed: this.state !== 'live' || compareRv(rv, head) <= 0 || undefined,
      });
    if (compareRv(rv, this.position ?? '') > 0) this.position = rv;
  }

  /** Returns how long to wait before trying again. */
  #recover(error: unknown): number {
    const { log } = this.#deps;
    const watch = scopeKey(this.scope);
    const isForbidden = hasKubeStatus(error, 403) && this.scope.resource !== 'pods';
    const lacksCrd = hasKubeStatus(error, 404) && isOfOwners(this.scope);
    if (isForbidden || lacksCrd) {
      if (isForbidden) this.#options.onForbidden(error);
      this.#become('forbidden');
      return FORBIDDEN_RETRY;
    }
    const delay = backOff(this.#failures++, 100, 5 * SECOND);
    const expired = hasKubeStatus(error, 410);
    if (expired || hasKubeStatus(error, 504)) {
      this.#mustList = true;
      this.#options.onGap();
    }
    if (expired && this.#failures < 3) {
      if (this.state === 'live') this.#become('syncing');
      return delay;
    }
    if (this.state !== 'failing') log.warn('a watch failed and will be tried again', { watch }, error);
    this.fault = messageOf(error);
    this.#become('failing');
    return Math.max(delay, Math.min(MINUTE, (error instanceof KubeError && error.retryAfterMs) || 0));
  }

  #become(state: WatchState): void {
    if (this.state === state) return;
    this.state = state;
    this.#start();
    this.#options.onStateChange();
  }
}
