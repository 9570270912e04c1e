/**
 * Holding a request open would hold a Lambda, so a client that can sleep is answered at once and told when to come back.
 *
 * Each request looks once, and stores a subscription for each channel that it listened to. A writer marks those and
 * rings the client's socket (`rings.ts`). The answer's memo tells the next request where its subscriptions are, and how
 * many more full looks it needs before a subscription with no mark may be taken for "no news".
 */

import type { Interest } from '../../../shared/domain/records/subscription.ts';
import { forEachLimited } from '../../../shared/lib/concurrency.ts';
import { isSameJson } from '../../../shared/lib/json.ts';
import { HOUR, MINUTE, SECOND } from '../../../shared/lib/time.ts';
import type { Deps } from '../../../shared/services/deps.ts';
import type { Wait, Waiting } from './wait.ts';
import { lookOnce } from './wait.ts';

/** What a client carries from one answer to its next request. It can only spoil its own wait with it. */
export interface Memo {
  /** When its subscriptions expire. */
  until: number;
  /** How many more of its requests must look in full, whether or not they were rung. */
  looks: number;
}

export interface WaiterHeader extends Partial<Memo> {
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

export class Sleeper implements Waiting {
  readonly signal = undefined;
  readonly endsBy: number;
  /** Each renewal is paid for. And Lambda is not told that a client has gone, so the first term is short. */
  readonly leaseTtl = { usual: 2 * MINUTE, first: 30 * SECOND };
  /** Set once it is to come back. */
  advice: (Memo & { inMs: number }) | undefined;
  readonly #waiter: WaiterHeader;
  readonly #memo: Memo | undefined;

  constructor(waiter: WaiterHeader, now: number, endsBy: number) {
    const { until = 0, looks = 0 } = waiter;
    this.endsBy = endsBy;
    this.#waiter = waiter;
    this.#memo =
      until - now > REPLACE_WITHIN && until - now <= LONGEST_LIFETIME + MINUTE ? { until, looks } : undefined;
  }

  backWithin(): number {
    return this.#waiter.socket ? ASK_EVERY.withSocket : ASK_EVERY.without;
  }

  async until<T, D extends Deps>(deps: D, wait: Wait<T, D>): Promise<T> {
    if (wait.timeoutMs === 0) return lookOnce(deps, wait);
    if (wait.readsPool?.channels) await this.#skipUnlessNews(deps, wait.readsPool.channels);
    const heard = new Map<string, Interest | undefined>();
    const { value, done, againInMs } = await wait.look(
      deps,
      (channel, how) => how?.local || heard.set(channel, how?.interest),
    );
    if (!done) await this.#comeBack(deps, heard, wait.readsPool?.size(), againInMs);
    return value;
  }

  async #skipUnlessNews({ store }: Deps, channels: string[]): Promise<void> {
    const memo = this.#memo;
    if (memo?.looks !== 0) return;
    const key = { waiter: this.#waiter.id, expiresAt: memo.until };
    const found = await Promise.all(channels.map((channel) => store.topics.get(channel, key)));
    if (found.some((own) => !own || own.rung || own.socket !== this.#waiter.socket)) return;
    this.#advise(memo, Infinity);
    throw new NoNews();
  }

  async #comeBack(
    { store, clock }: Deps,
    heard: Map<string, Interest | undefined>,
    poolSize: number | undefined,
    timerMs = Infinity,
  ): Promise<void> {
    const { id: waiter, socket } = this.#waiter;
    const until = this.#memo?.until ?? Math.round(clock.now() + lifetimeFor(poolSize ?? 0));
    const key = { waiter, expiresAt: until };
    let isNewlySubscribed = false;
    await forEachLimited(
      socket || poolSize !== undefined ? [...heard] : [],
      8,
      async ([channel, interest]) => {
        const wanted = { ...key, ...interest, socket };
        const { before, after } = await store.topics.update(channel, key, (own) =>
          isSameJson(own, wanted) ? undefined : wanted,
        );
        isNewlySubscribed ||= after !== before;
      },
    );
    // A write that came between the look and the subscription rang nobody, so the client looks again at once. If it
    // reads through an index, that may still lag then, so it looks a second time when it is next due.
    const recheckInMs = [...heard.values()].some(Boolean) ? INDEX_CATCHES_UP : 0;
    const looks = isNewlySubscribed ? 2 : Math.max((this.#memo?.looks ?? 0) - 1, Number(timerMs < Infinity));
    this.#advise({ until, looks }, Math.min(timerMs, isNewlySubscribed ? recheckInMs : Infinity));
  }

  /** The jitter spreads out clients that began together. A timer gets none. */
  #advise(memo: Memo, timerMs: number): void {
    const inMs = Math.min(timerMs, this.backWithin() * (1 - Math.random() / 8));
    this.advice = { ...memo, inMs: Math.max(0, Math.ceil(inMs)) };
  }
}
