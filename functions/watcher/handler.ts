import middy from '@middy/core';
import type { Checkpoint } from '../../shared/domain/records/watcher.ts';
import { isSameJson } from '../../shared/lib/json.ts';
import { SECOND } from '../../shared/lib/time.ts';
import type { Invocation } from '../../shared/ports/invocation.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { withNewestConfig } from '../../shared/services/deps.ts';
import { startRecurringTasks } from '../../shared/services/review.ts';
import type { LeaderElection } from './leader-election.ts';
import { leaderElection } from './leader-election.ts';
import { SendBuffer } from './send-buffer.ts';
import { HEARTBEAT_EVERY, type WatchContext, WatchSession } from './session.ts';
import { KubeEventSource } from './sources/events.ts';
import { NodeSource } from './sources/nodes.ts';
import { OwnerSource } from './sources/owners.ts';
import { PodSource } from './sources/pods.ts';

/** watcher: if no other leads, streams the cluster into the observations queue until it is stopped or deposed. */

const TIME_TO_WIND_DOWN = 10 * SECOND;

/** With a `build`, it takes the lead from a watcher of any other. */
export function createHandler(deps: Deps, build?: string) {
  const forbidden: WatchContext['forbidden'] = new Set();
  return middy<unknown, { led: boolean }, Error, Invocation>().handler(async (_, context) => {
    const remaining = context.signal ? undefined : context.getRemainingTimeInMillis();
    const election = leaderElection(deps, remaining && deps.clock.now() + remaining, build);
    const claimed = await election.claim();
    if (!claimed) return { led: false };

    const stopping = new AbortController();
    const stop = () => stopping.abort();
    const cancelTimer =
      remaining === undefined
        ? undefined
        : deps.clock.setTimer(Math.max(remaining / 2, remaining - TIME_TO_WIND_DOWN), stop);
    context.signal?.addEventListener('abort', stop);
    if (context.signal?.aborted) stop();
    const holding = holdLead(deps, election, stopping.signal).finally(stop);
    try {
      await startRecurringTasks(withNewestConfig(deps));
      await watch(deps, { election, forbidden }, claimed.checkpoint, stopping.signal);
    } finally {
      stop();
      cancelTimer?.();
      context.signal?.removeEventListener('abort', stop);
      await holding;
      await election.resign();
    }
    return { led: true };
  });
}

async function holdLead({ log, clock }: Deps, election: LeaderElection, signal: AbortSignal): Promise<void> {
  for (;;) {
    await clock.sleep(HEARTBEAT_EVERY, signal);
    // An overlap of two watchers is harmless, so an error here is no reason to stop.
    if (signal.aborted || !(await election.renew().catch(() => true))) break;
  }
  if (!signal.aborted) log.info('another watcher has taken over');
}

/** When a reload changes the pools it starts afresh, but keeps the lead, so the last heartbeat still counts. */
async function watch(
  deps: Deps,
  context: Pick<WatchContext, 'election' | 'forbidden'>,
  from: Checkpoint | undefined,
  signal: AbortSignal,
): Promise<void> {
  const buffer = new SendBuffer(deps, signal);

  for (let checkpoint = from; !signal.aborted; ) {
    const [session, outdated] = [withNewestConfig(deps), new AbortController()];
    const end = () => outdated.abort();
    const unsubscribe = deps.liveConfig.subscribe(
      () => isSameJson(deps.liveConfig.current.pools, session.config.pools) || end(),
    );
    signal.addEventListener('abort', end);
    try {
      checkpoint = await watchPools(session, { ...context, buffer }, checkpoint, outdated.signal);
    } finally {
      unsubscribe();
      signal.removeEventListener('abort', end);
    }
  }
}

async function watchPools(
  deps: Deps,
  context: Omit<WatchContext, 'sources'>,
  from: Checkpoint | undefined,
  signal: AbortSignal,
): Promise<Checkpoint | undefined> {
  const { buffer } = context;
  const pods = new PodSource(deps, buffer);
  const owners = new OwnerSource(deps, buffer);
  const sources = {
    owners,
    pods,
    nodes: new NodeSource(deps, buffer),
    events: new KubeEventSource(deps, buffer, pods, owners),
  };
  let checkpoint = from;
  while (!signal.aborted)
    checkpoint = await new WatchSession(deps, { ...context, sources }, checkpoint).run(signal);
  return checkpoint;
}
