import { LRUCache } from 'lru-cache';
import { isPager } from '../domain/alerts/filter.ts';
import type { Config, SinkConfig } from '../domain/settings/types.ts';

/** The config in force. Under `serve` a reload replaces it whole; on Lambda it never changes. */
export class LiveConfig {
  /** Why the latest file was refused. */
  error: string | undefined;
  /** The last settings of the pagers that reloads have removed, by name. */
  readonly removedPagers = new LRUCache<string, SinkConfig>({ max: 1000 });
  #current: Config;
  readonly #listeners = new Set<() => void>();

  constructor(config: Config) {
    this.#current = config;
  }

  get current(): Config {
    return this.#current;
  }

  replace(config: Config): void {
    for (const sink of this.#current.alerts.filter(isPager)) this.removedPagers.set(sink.name, sink);
    for (const { name } of config.alerts) this.removedPagers.delete(name);
    this.#current = config;
    for (const listener of [...this.#listeners]) listener();
  }

  /** For what keeps something that it derived from the config. Returns the function that ends the subscription. */
  subscribe(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }
}
