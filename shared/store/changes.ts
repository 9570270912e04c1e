import { INDEXES, type Item } from '../ports/table.ts';

type Listener = (item: Item) => void;

/** Tells this process of its own writes, by the item's key and by each index partition that it enters or leaves. */
export class Changes {
  readonly #listeners = new Map<string, Set<Listener>>();

  /** Returns the function that ends the subscription. */
  subscribe(topic: string, listener: Listener): () => void {
    const listeners = this.#listeners.get(topic) ?? new Set();
    this.#listeners.set(topic, listeners.add(listener));
    return () => {
      if (listeners.delete(listener) && listeners.size === 0) this.#listeners.delete(topic);
    };
  }

  publish(item: Item, before: Item | undefined): void {
    this.#tell(item.pk, item);
    for (const index of INDEXES) {
      const entered = item.indexes[index]?.partition;
      const left = before?.indexes[index]?.partition;
      if (entered) this.#tell(entered, item);
      if (left && left !== entered) this.#tell(left, item);
    }
  }

  #tell(topic: string, item: Item): void {
    for (const listener of this.#listeners.get(topic) ?? []) listener(item);
  }
}
