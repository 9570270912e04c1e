import type { Config } from '../domain/settings/types.ts';

/** The config in force. Under `serve` a reload replaces it whole; on Lambda it never changes. */
export class LiveConfig {
  /** Why the latest file was refused. */
  error: string | undefined;
  #current: Config;
  readonly #listeners = new Set<() => void>();

  constructor(config: Config) {
    this.#current = config;
  }

  get current(): Config {
    return this.#current;
  }

  replace(config: Config): void {
    this.#current = config;
    for (const listener of [...this.#listeners]) listener();
  }

  /** For what keeps something that it derived from the config. Returns the function that ends the subscription. */
  subscribe(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }
}
