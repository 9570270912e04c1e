import { messageOf } from '../shared/lib/errors.ts';
import { backOff, SECOND, sleep } from '../shared/lib/time.ts';
import type { Duration } from './connection.ts';
import { toMs } from './connection.ts';
import { GatewayError, isOutage } from './errors.ts';

export interface OutageOptions {
  reconnectFor?: Duration;
  signal?: AbortSignal;
  onWarning?(message: string): void;
}

/** Sits out an outage until the call's deadline. At the start that takes `reconnectFor`, so that a wrong URL fails at once. */
export class Outage {
  readonly #options: OutageOptions;
  readonly #deadline: number;
  #until: number;
  #failures = 0;

  constructor(options: OutageOptions, deadline: number) {
    this.#options = options;
    this.#deadline = deadline;
    this.#until = Date.now() + toMs(options.reconnectFor ?? 0);
  }

  /** The service has answered. */
  end(): void {
    this.#until = this.#deadline;
    this.#failures = 0;
  }

  /** Resolves when it is time to ask again, and throws the error if it never will be. */
  async sitOut(error: unknown): Promise<void> {
    const { signal, onWarning } = this.#options;
    const until = error instanceof GatewayError ? Math.max(this.#until, this.#deadline) : this.#until;
    if (!isOutage(error) || Date.now() >= until) throw error;
    if (this.#failures === 0) onWarning?.(`${messageOf(error)}; still waiting`);
    await sleep(Math.min(retryDelay(this.#failures++), until - Date.now()), signal);
  }
}

/** With jitter, so that the clients of a service that comes back do not all ask in the same moment. */
export const retryDelay = (failures: number): number =>
  backOff(failures, SECOND / 4, 1.5 * SECOND) * (0.5 + Math.random() / 2);
