import pMap from 'p-map';

/** Runs `work` on every item, `concurrency` at a time. A failure is thrown once all have been tried. */
export async function forEachLimited<T>(
  items: readonly T[],
  concurrency: number,
  work: (item: T) => Promise<unknown>,
): Promise<void> {
  await pMap(items, (item) => work(item), { concurrency, stopOnError: false }).catch(
    (all: AggregateError) => {
      throw all.errors[0];
    },
  );
}

export const chunks = <T>(items: readonly T[], size: number): T[][] =>
  Array.from({ length: Math.ceil(items.length / size) }, (_, i) => items.slice(i * size, (i + 1) * size));

/** Cuts a sleep short. */
export class Wakeup {
  #controller: AbortController | undefined;

  readonly wake = (): void => this.#controller?.abort(true);

  /** Fires at the next `wake`. Take it before reading, so that a change between the read and the sleep is not missed. */
  next(): AbortSignal {
    this.#controller = new AbortController();
    return this.#controller.signal;
  }
}

/** Calls `make` once it is needed, and again only if it failed. */
export function lazy<T>(make: () => Promise<T>): () => Promise<T> {
  let made: Promise<T> | undefined;
  return () =>
    (made ??= make().catch((error) => {
      made = undefined;
      throw error;
    }));
}

export type KeyedLock = <T>(key: string, work: () => Promise<T>) => Promise<T>;

/** Work for one key runs in turn. */
export function keyedLock(): KeyedLock {
  const last = new Map<string, Promise<unknown>>();
  return (key, work) => {
    const result = (last.get(key) ?? Promise.resolve()).then(work);
    const done: Promise<unknown> = result
      .catch(() => {})
      .then(() => last.get(key) === done && last.delete(key));
    last.set(key, done);
    return result;
  };
}

/** Returns the function that works a value out again only when one of its inputs differs from the last time. */
export function derived<T>(): (inputs: unknown[], compute: () => T) => T {
  let last: { inputs: unknown[]; value: T } | undefined;
  return (inputs, compute) => {
    if (!last?.inputs.every((input, i) => input === inputs[i])) last = { inputs, value: compute() };
    return last.value;
  };
}
