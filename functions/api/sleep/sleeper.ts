import type { Interest } from '../../../shared/domain/records/subscription.ts';
import { forEachLimited } from '../../../shared/lib/concurrency.ts';
import { isSameJson } from '../../../shared/lib/json.ts';
import { HOUR, MINUTE, SECOND } from '../../../shared/lib/time.ts';
import type { Deps } from '../../../shared/services/deps.ts';

/** What a client carries from one answer to its next request. */
export interface Memo {
  /** When its subscriptions expire. */
  until: number;
  /** How many more of its requests must be read in full, whether or not they were rung. */
  looks: number;
}

export interface Waiter extends Partial<Memo> {
  id: string;
  socket?: string;
}

/** Ends a request whose last answer still holds. */
export class NoNews extends Error {}

const ASK_EVERY = { withSocket: MINUTE, without: 5 * SECOND };
/** A subscription is replaced while it still outlasts the longest sleep. */
const REPLACE_WITHIN = MINUTE + 10 * SECOND;
const INDEX_CATCHES_UP = SECOND;

/** A new subscription means reading the pool, so it lasts in proportion, and a minute costs the same at any size. */
const lifetimeFor = (pods: number) => Math.min(2 * HOUR, Math.max(6 * MINUTE, pods * SECOND));
const LONGEST_LIFETIME = lifetimeFor(Infinity);

/** Stands for a client that sleeps between its requests, where holding one open would hold a Lambda. */
export class Sleeper {
  /** It is back within this long. */
  readonly dueBackMs: number;
  /** Set once it is to come back. */
  advice: (Memo & { inMs: number }) | undefined;
  readonly #deps: Deps;
  readonly #waiter: Waiter;
  readonly #memo: Memo | undefined;
  #poolSize: (() => number) | undefined;

  constructor(deps: Deps, waiter: Waiter) {
    const { socket, until = 0, looks = 0 } = waiter;
    const left = until - deps.clock.now();
    this.#deps = deps;
    this.#waiter = waiter;
    this.#memo = left > REPLACE_WITHIN && left <= LONGEST_LIFETIME + MINUTE ? { until, looks } : undefined;
    this.dueBackMs = socket ? ASK_EVERY.withSocket : ASK_EVERY.without;
  }

  /** For a wait that reads a whole pool. Throws `NoNews` unless one of the channels has some. */
  async skipUnlessNews(channels: string[], poolSize: () => number, isNew = false): Promise<void> {
    this.#poolSize = poolSize;
    const memo = this.#memo;
    if (isNew || memo?.looks !== 0) return;
    const key = { waiter: this.#waiter.id, expiresAt: memo.until };
    const found = await Promise.all(channels.map((channel) => this.#deps.store.topics.get(channel, key)));
    if (found.some((own) => !own || own.rung || own.socket !== this.#waiter.socket)) return;
    this.#advise(memo, Infinity);
    throw new NoNews();
  }

  /** After a read that did not end the wait: subscribes to what it listened to, and says when to ask again. */
  async comeBack(heard: Map<string, Interest | undefined>, timerMs = Infinity): Promise<void> {
    const { store, clock } = this.#deps;
    const { id: waiter, socket } = this.#waiter;
    const until = this.#memo?.until ?? Math.round(clock.now() + lifetimeFor(this.#poolSize?.() ?? 0));
    const key = { waiter, expiresAt: until };
    let wasDeaf = false;
    await forEachLimited(socket || this.#poolSize ? [...heard] : [], 8, async ([channel, interest]) => {
      const wanted = { ...key, ...interest, socket };
      const { before, after } = await store.topics.update(channel, key, (own) =>
        isSameJson(own, wanted) ? undefined : wanted,
      );
      wasDeaf ||= after !== before;
    });
    // A change since the read rang nobody, so it looks again. Behind an index it does so twice, the second time much later.
    const recheckInMs = [...heard.values()].some(Boolean) ? INDEX_CATCHES_UP : 0;
    const looks = wasDeaf ? 2 : Math.max((this.#memo?.looks ?? 0) - 1, Number(timerMs < Infinity));
    this.#advise({ until, looks }, Math.min(timerMs, wasDeaf ? recheckInMs : Infinity));
  }

  /** The jitter spreads out clients that began together. A timer gets none. */
  #advise(memo: Memo, timerMs: number): void {
    const inMs = Math.min(timerMs, this.dueBackMs * (1 - Math.random() / 8));
    this.advice = { ...memo, inMs: Math.max(0, Math.ceil(inMs)) };
  }
}
