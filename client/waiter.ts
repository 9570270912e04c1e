import { AGAIN_HEADER, WAITER_HEADER } from '../shared/contract.ts';
import { Wakeup } from '../shared/lib/concurrency.ts';
import { MINUTE, sleep } from '../shared/lib/time.ts';
import type { Doorbell } from './doorbell.ts';

export interface Answer {
  status: number;
  text: string;
  headers: { get(name: string): string | null };
}

const NO_NEWS = 304;
const LONGEST_SLEEP = 5 * MINUTE;

/** One wait, over all its requests. A service on Lambda answers each at once, and says when to ask again. */
export class Waiter {
  readonly close: () => void;
  readonly #id = crypto.randomUUID();
  readonly #doorbell: Doorbell;
  readonly #wakeup = new Wakeup();
  #woken = this.#wakeup.next();
  #spreadMs = 0;
  #last: { answer: Answer; memo: string; inMs: number } | undefined;

  constructor(doorbell: Doorbell) {
    this.#doorbell = doorbell;
    this.close = doorbell.join(this.#id, (withinMs) => {
      this.#spreadMs = withinMs;
      this.#wakeup.wake();
    });
  }

  async ask(send: (headers: Record<string, string>) => Promise<Answer>): Promise<Answer> {
    const [last, socket] = [this.#last, this.#doorbell.id];
    // If this answer is lost, the one before it can no longer stand in for the next.
    this.#last = undefined;
    this.#woken = this.#wakeup.next();
    const own = new URLSearchParams({ id: this.#id, ...(socket && { socket }) });
    const given = await send({ [WAITER_HEADER]: last ? `${own}&${last.memo}` : `${own}` });
    const answer = given.status === NO_NEWS && last ? last.answer : given;

    const again = new URLSearchParams(given.headers.get(AGAIN_HEADER) ?? '');
    const [memo, url, pass] = [again.get('memo'), again.get('url'), again.get('pass')];
    if (memo) this.#last = { answer, memo, inMs: Math.min(LONGEST_SLEEP, Number(again.get('in')) || 0) };
    if (url && pass) void this.#doorbell.open(url, pass);
    return answer;
  }

  /** Sleeps until it is rung or due back. False, at once, if the service did not tell it to come back. */
  async rest(atMostMs: number, signal?: AbortSignal): Promise<boolean> {
    if (!this.#last) return false;
    const { wake } = this.#wakeup;
    signal?.addEventListener('abort', wake);
    if (!signal?.aborted) await sleep(Math.min(atMostMs, this.#last.inMs), this.#woken);
    signal?.removeEventListener('abort', wake);
    if (this.#spreadMs > 0) await sleep(Math.random() * this.#spreadMs, signal);
    this.#spreadMs = 0;
    return true;
  }
}
