import type { Follower, Written } from '../ports/changes.ts';
import { INDEXES } from '../ports/table.ts';

/** With no item, anything may have changed. */
type Listener = (item?: Written) => void;

/** Tells this process of writes. A channel is an item's key, or an index partition that it enters or leaves. */
export class Subscriptions implements Follower {
  readonly #listeners = new Map<string, Set<Listener>>();

  /** Returns the function that ends the subscription. */
  subscribe(channel: string, listener: Listener): () => void {
    const listeners = this.#listeners.get(channel) ?? new Set();
    this.#listeners.set(channel, listeners.add(listener));
    return () => {
      if (listeners.delete(listener) && listeners.size === 0) this.#listeners.delete(channel);
    };
  }

  publish(item: Written, before: Pick<Written, 'indexes'> | undefined): void {
    this.#notify(item.pk, item);
    for (const index of INDEXES) {
      const entered = item.indexes[index]?.partition;
      const left = before?.indexes[index]?.partition;
      if (entered) this.#notify(entered, item);
      if (left && left !== entered) this.#notify(left, item);
    }
  }

  wakeAll(): void {
    for (const channel of this.#listeners.keys()) this.#notify(channel);
  }

  #notify(channel: string, item?: Written): void {
    for (const listener of this.#listeners.get(channel) ?? []) listener(item);
  }
}
