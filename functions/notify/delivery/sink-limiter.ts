import { type Clock, SECOND, sleep } from '../../../shared/lib/time.ts';
import { SEND_TIMEOUT, type SendResult } from '../sinks/sink.ts';

const WIDTH = 10;
const PATIENCE_MS = 500;
const REST_AFTER_HANGING = 20 * SECOND;

/** Keeps a slow sink from taking up every worker: few sends at a time, and none for a while after one has hung. */
export class SinkLimiter {
  readonly #clock: Clock;
  readonly #limiter = new Map<string, { busy: number; restsUntil: number }>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** If `send` could not be run, returns when to try again, spread out so that a backlog stays cheap. */
  async run(sink: string, send: () => Promise<SendResult | undefined>): Promise<number | undefined> {
    const lane = this.#limiter.get(sink) ?? { busy: 0, restsUntil: 0 };
    this.#limiter.set(sink, lane);
    for (let waited = 0; lane.busy >= WIDTH && waited < PATIENCE_MS; waited += 20) await sleep(20);
    const began = this.#clock.now();
    if (lane.busy >= WIDTH || lane.restsUntil > began)
      return Math.max(lane.restsUntil, began + SECOND) + Math.random() * 4 * SECOND;

    lane.busy++;
    try {
      const result = await send();
      const now = this.#clock.now();
      if (result?.outcome === 'retry' && now - began >= SEND_TIMEOUT * 0.9)
        lane.restsUntil = now + REST_AFTER_HANGING;
      return undefined;
    } finally {
      lane.busy--;
    }
  }
}
