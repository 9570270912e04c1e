import type { IndexReader } from '../../ports/changes.ts';
import { LocalIndexCache } from '../local-index-cache.ts';
import type { Listener } from './listener.ts';

/** Follows what the listener hears, and reads its partition again whenever that had to reconnect. */
export class HeardIndexCache<T> extends LocalIndexCache<T> {
  readonly #listener: Listener;
  #loadedOn = -1;

  constructor(index: IndexReader<T>, listener: Listener) {
    super(index);
    this.#listener = listener;
  }

  override async read(urgent = false): Promise<ReadonlyMap<string, T>> {
    await (urgent ? this.#listener.allHeard() : this.#listener.listening());
    while (this.isOutdated()) {
      await super.read();
      // What was read may be ahead of what the other caches have heard.
      await this.#listener.allHeard();
    }
    return this.values;
  }

  protected override isOutdated(): boolean {
    return this.#loadedOn !== this.#listener.connections;
  }

  protected override async refresh(): Promise<void> {
    const { connections } = this.#listener;
    await super.refresh();
    this.#loadedOn = connections;
  }
}
