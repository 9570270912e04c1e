import { LRUCache } from 'lru-cache';
import type { Stamp } from '../../domain/facts/types.ts';
import { compareVersions } from '../../domain/facts/version.ts';
import { SECOND, sleep } from '../../lib/time.ts';
import type { Tasks } from '../../ports/queue.ts';
import type { Deps } from '../../services/deps.ts';

const MAX_CHECKED = 100;
/** One observation that never arrives must not keep the whole table in doubt. */
const GIVE_UP_AFTER = 15 * SECOND;

/**
 * SQS lets a heartbeat overtake the backlog that it vouches for, and a pod that became ready long ago would then
 * be called stuck. So after a gap the watcher first looks for its latest observations in the table.
 */
export class Arrivals {
  readonly #deps: Deps;
  readonly #latest = {
    pods: new LRUCache<string, Stamp>({ max: MAX_CHECKED }),
    nodes: new LRUCache<string, Stamp>({ max: MAX_CHECKED }),
  };

  constructor(deps: Deps) {
    this.#deps = deps;
  }

  expect(task: Tasks['observations']): void {
    // The embedded queue's own flush already waits for the table.
    if (this.#deps.store.exclusive) return;
    if (task.type === 'pod') this.#latest.pods.set(task.ref.uid, task.stamp);
    if (task.type === 'node') this.#latest.nodes.set(task.name, task.stamp);
  }

  async wait(signal: AbortSignal): Promise<void> {
    const { store } = this.#deps;
    const [pods, nodes] = [new Map(this.#latest.pods), new Map(this.#latest.nodes)];
    const deadline = performance.now() + GIVE_UP_AFTER;
    for (let pause = 20; !signal.aborted && performance.now() < deadline; pause *= 1.5) {
      for (const { facts } of await store.pods.getMany([...pods.keys()]))
        tickOff(pods, facts.uid, facts.newest);
      for (const { facts } of await store.nodes.getMany([...nodes.keys()]))
        tickOff(nodes, facts.name, facts.newest);
      if (pods.size + nodes.size === 0) break;
      await sleep(Math.min(pause, SECOND), signal);
    }
    this.#latest.pods.clear();
    this.#latest.nodes.clear();
  }
}

function tickOff(awaited: Map<string, Stamp>, id: string, stored: Stamp | undefined): void {
  const sent = awaited.get(id);
  if (sent && stored && compareVersions(stored, sent) >= 0) awaited.delete(id);
}
