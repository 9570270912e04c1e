import { sleep } from '../../shared/time.ts';

const WIDTH = 10;
const PATIENCE_MS = 500;

/** Limits the sends under way to each sink, so that a slow one cannot take up every worker. */
export class Lanes {
  readonly #busy = new Map<string, number>();

  /** False if the sink stayed too busy, and `work` was not run. */
  async run(sink: string, work: () => Promise<void>): Promise<boolean> {
    const busy = () => this.#busy.get(sink) ?? 0;
    for (let waited = 0; busy() >= WIDTH; waited += 20) {
      if (waited >= PATIENCE_MS) return false;
      await sleep(20);
    }
    this.#busy.set(sink, busy() + 1);
    try {
      await work();
      return true;
    } finally {
      this.#busy.set(sink, busy() - 1);
    }
  }
}
