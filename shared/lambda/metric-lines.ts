import { MINUTE } from '../lib/time.ts';
import type { Invocation } from '../ports/invocation.ts';

export type Handler<Event, Result> = (event: Event, context: Invocation) => Promise<Result>;

/** Drains before Lambda freezes the process, and each minute meanwhile, since the watcher runs for fifteen. */
export const withMetrics =
  <Event, Result>(handler: Handler<Event, Result>, drain: () => void): Handler<Event, Result> =>
  async (event, context) => {
    const timer = setInterval(drain, MINUTE);
    try {
      return await handler(event, context);
    } finally {
      clearInterval(timer);
      drain();
    }
  };
