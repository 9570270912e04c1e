import { INDEXES, type Item } from '../ports/table.ts';

type Listener = (item: Item) => void;

/** Tells this process of its own writes. A channel is an item's key, or an index partition that it enters or leaves. */
export class Subscriptions {
  readonly #listeners = new Map<string, Set<Listener>>();

  /** Returns the function that ends the subscription. */
  subscribe(channel: string, listener: Listener): () => void {
    const listeners = this.#listeners.get(channel) ?? new Set();
    this.#listeners.set(channel, listeners.add(listener));
    return () => {
      if (listeners.delete(listener) && listeners.size === 0) this.#listeners.delete(channel);
    };
  }

  publish(item: Item, before: Item | undefined): void {
    this.#notify(item.pk, item);
    for (const index of INDEXES) {
      const entered = item.indexes[index]?.partition;
      const left = before?.indexes[index]?.partition;
      if (entered) this.#notify(entered, item);
      if (left && left !== entered) this.#notify(left, item);
    }
  }

  #notify(channel: string, item: Item): void {
    for (const listener of this.#listeners.get(channel) ?? []) listener(item);
  }
}
