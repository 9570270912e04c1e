import middy from '@middy/core';
import type { Deps, Invocation } from '../../shared/deps.ts';
import type { Checkpoint } from '../../shared/store/records.ts';
import { SECOND, sleep } from '../../shared/time.ts';
import { EventFeed } from './event-feed.ts';
import { Leadership } from './leadership.ts';
import { NodeFeed } from './node-feed.ts';
import { Outbox } from './outbox.ts';
import { PodFeed } from './pod-feed.ts';
import { HEARTBEAT_EVERY, type Parts, Session } from './session.ts';

/** watcher: if no other leads, streams the cluster into the observations queue until it is stopped or deposed. */

const TIME_TO_WIND_DOWN = 10 * SECOND;

export function createHandler(deps: Deps) {
  const refused: Parts['refused'] = new Set();
  return middy<unknown, { led: boolean }, Error, Invocation>().handler(async (_, context) => {
    const remaining = context.signal ? undefined : context.getRemainingTimeInMillis();
    const leadership = new Leadership(deps, remaining && deps.clock.now() + remaining);
    const claimed = await leadership.claim();
    if (!claimed) return { led: false };

    const stopping = new AbortController();
    const stop = () => stopping.abort();
    const timer =
      remaining === undefined
        ? undefined
        : setTimeout(stop, Math.max(remaining / 2, remaining - TIME_TO_WIND_DOWN));
    context.signal?.addEventListener('abort', stop);
    if (context.signal?.aborted) stop();
    const holding = holdLead(deps, leadership, stopping.signal).finally(stop);
    try {
      await watch(deps, { leadership, refused }, claimed.checkpoint, stopping.signal);
    } finally {
      stop();
      clearTimeout(timer);
      context.signal?.removeEventListener('abort', stop);
      await holding;
      await leadership.resign();
    }
    return { led: true };
  });
}

async function holdLead({ log }: Deps, leadership: Leadership, signal: AbortSignal): Promise<void> {
  for (;;) {
    await sleep(HEARTBEAT_EVERY, signal);
    // An overlap of two watchers is harmless, so an error here is no reason to stop.
    if (signal.aborted || !(await leadership.renew().catch(() => true))) break;
  }
  if (!signal.aborted) log.info('another watcher has taken over');
}

async function watch(
  deps: Deps,
  parts: Pick<Parts, 'leadership' | 'refused'>,
  from: Checkpoint | undefined,
  signal: AbortSignal,
): Promise<void> {
  const outbox = new Outbox(deps, signal);
  const pods = new PodFeed(deps, outbox);
  const feeds = { pods, nodes: new NodeFeed(deps, outbox), events: new EventFeed(deps, outbox, pods) };
  let checkpoint = from;
  while (!signal.aborted)
    checkpoint = await new Session(deps, { ...parts, outbox, feeds }, checkpoint).run(signal);
}
