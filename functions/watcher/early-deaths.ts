import { observePod } from '../../shared/domain/facts/observe.ts';
import { resourceVersionOf } from '../../shared/domain/facts/project-common.ts';
import { poolFor } from '../../shared/domain/settings/pools.ts';
import { showsDeath } from '../../shared/domain/snapshots/snapshot.ts';
import { compareRv } from '../../shared/domain/snapshots/version.ts';
import { hasKubeStatus, KubeError } from '../../shared/lib/errors.ts';
import { integer } from '../../shared/lib/json.ts';
import type { Deps } from '../../shared/services/deps.ts';
import type { Reflector } from './reflector.ts';
import { SendBuffer } from './send-buffer.ts';

/** Most catch up sooner than this, and never need a second watch. */
const LOOKS_EVERY = 500;

/**
 * Reading a large table and listing a large cluster take up to a minute. Meanwhile a second watch passes on the deaths
 * alone. The reflector sends them again in their turn, which does no harm, since facts merge in any order.
 */
export async function sendDeathsEarly(
  deps: Deps,
  reflector: Reflector,
  epoch: number,
  stop: AbortSignal,
): Promise<void> {
  const { cluster, clock, log } = deps;
  // The shared buffer is full of the list's pods.
  const buffer = new SendBuffer(deps, stop);
  let position = '';

  async function follow(signal: AbortSignal): Promise<void> {
    for await (const batch of await cluster.watch(reflector.scope, position, signal)) {
      for (const { type, object } of batch) {
        if (type === 'ERROR') throw new KubeError('the watch ended', integer(object.code));
        position = resourceVersionOf(object);
        if (type === 'BOOKMARK') continue;
        const { pools } = deps.config;
        const seen = observePod(object, { epoch, rv: position, at: clock.now() }, pools);
        const deleted = type === 'DELETED' || undefined;
        if ((deleted || showsDeath(seen.pod)) && poolFor(pools, seen.ref.namespace, seen.pod.labels))
          buffer.add({ ...seen, deleted, replayed: true });
      }
      await buffer.room();
    }
  }

  async function followFromNow(error: unknown, signal: AbortSignal): Promise<void> {
    if (!hasKubeStatus(error, 410)) throw error;
    position = (await cluster.list(reflector.scope, 1, undefined, signal)).resourceVersion;
    await follow(signal);
  }

  /** A list may outlast a watch. */
  async function keepFollowing(signal: AbortSignal): Promise<void> {
    for (; !signal.aborted; await clock.sleep(LOOKS_EVERY, signal))
      await follow(signal)
        .catch((error) => followFromNow(error, signal))
        .catch((error) => signal.aborted || log.debug('cannot watch for deaths during a list', {}, error));
  }

  const isBehind = () =>
    reflector.state === 'syncing' ||
    (reflector.state === 'live' && compareRv(reflector.position ?? '', position) < 0);

  while (!stop.aborted) {
    await clock.sleep(LOOKS_EVERY, stop);
    // The first list of all has no position, and must be the one to find the pods that were dead before it.
    if (stop.aborted || reflector.state !== 'syncing' || !reflector.position) continue;
    position = reflector.position;
    const done = new AbortController();
    const following = keepFollowing(done.signal);
    while (isBehind() && !stop.aborted) await clock.sleep(LOOKS_EVERY, stop);
    done.abort();
    await following;
  }
}
