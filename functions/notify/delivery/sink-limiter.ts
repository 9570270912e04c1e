import { LRUCache } from 'lru-cache';
import { SECOND } from '../../../shared/lib/time.ts';
import type { Clock } from '../../../shared/ports/clock.ts';
import { SEND_TIMEOUT, type SendResult } from '../sinks/sink.ts';

const MAX_CONCURRENT = 10;
/** More than a config may have. Reloads can bring new names without end. */
const MAX_SINKS = 200;
const MAX_WAIT_MS = 500;
const PAUSE_AFTER_TIMEOUT = 20 * SECOND;

export type SinkLimiter = ReturnType<typeof sinkLimiter>;

/** Keeps a slow sink from taking up every worker: few sends at a time, and none for a while after one has hung. */
export function sinkLimiter(clock: Clock) {
  const bySink = new LRUCache<string, { busy: number; pausedUntil: number }>({ max: MAX_SINKS });

  /** If `send` could not be run, returns when to try again, spread out so that a backlog stays cheap. */
  return async (sink: string, send: () => Promise<SendResult | undefined>): Promise<number | undefined> => {
    const state = bySink.get(sink) ?? { busy: 0, pausedUntil: 0 };
    bySink.set(sink, state);
    for (let waited = 0; state.busy >= MAX_CONCURRENT && waited < MAX_WAIT_MS; waited += 20)
      await clock.sleep(20);
    const began = clock.now();
    if (state.busy >= MAX_CONCURRENT || state.pausedUntil > began)
      return Math.max(state.pausedUntil, began + SECOND) + Math.random() * 4 * SECOND;

    state.busy++;
    try {
      const result = await send();
      const now = clock.now();
      if (result?.outcome === 'retry' && now - began >= SEND_TIMEOUT * 0.9)
        state.pausedUntil = now + PAUSE_AFTER_TIMEOUT;
      return undefined;
    } finally {
      state.busy--;
    }
  };
}
