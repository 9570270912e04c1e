/** Runs `work` on every item, `width` at a time. A failure is thrown once all have been tried. */
export async function forEachLimited<T>(
  items: readonly T[],
  concurrency: number,
  work: (item: T) => Promise<unknown>,
): Promise<void> {
  const remaining = items.values();
  const errors: unknown[] = [];
  const worker = async () => {
    for (const item of remaining) await work(item).catch((error) => errors.push(error));
  };
  await Promise.all(Array.from({ length: Math.min(concurrency, items.length) }, worker));
  if (errors.length > 0) throw errors[0];
}

export const chunks = <T>(items: readonly T[], size: number): T[][] =>
  Array.from({ length: Math.ceil(items.length / size) }, (_, i) => items.slice(i * size, (i + 1) * size));

/** Calls `make` once and keeps the result. A failure is not kept, so the next call tries again. */
export function lazy<T>(make: () => Promise<T>): () => Promise<T> {
  let made: Promise<T> | undefined;
  return () => {
    made ??= make().catch((error) => {
      made = undefined;
      throw error;
    });
    return made;
  };
}

/** Cuts a sleep short. */
export class Wakeup {
  #controller = new AbortController();

  readonly wake = (): void => this.#controller.abort(true);

  /** Fires at the next `wake`. Take it before reading, so that a change between the read and the sleep is not missed. */
  next(): AbortSignal {
    this.#controller = new AbortController();
    return this.#controller.signal;
  }
}
