/** Runs `work` on every item, `concurrency` at a time. A failure is thrown once all have been tried. */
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

export type Limiter = <T>(work: () => Promise<T>) => Promise<T>;

/** Runs so many at once, and the rest in turn. */
export function limiter(concurrency: number): Limiter {
  const waiting: (() => void)[] = [];
  let free = concurrency;
  return async (work) => {
    if (free-- <= 0) await new Promise<void>((resolve) => waiting.push(resolve));
    try {
      return await work();
    } finally {
      free++;
      waiting.shift()?.();
    }
  };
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

/** Keeps the result of `make` for so long. A failure is not kept, so the next call tries again. */
export function cached<T>(ms: number, now: () => number, make: () => Promise<T>) {
  let kept: { at: number; value: Promise<T> } | undefined;
  const forget = () => {
    kept = undefined;
  };
  const get = (): Promise<T> => {
    if (kept && now() - kept.at < ms) return kept.value;
    kept = { at: now(), value: make() };
    kept.value.catch(forget);
    return kept.value;
  };
  return { get, forget };
}

/** Calls `make` once it is needed, and again only if it failed. */
export const lazy = <T>(make: () => Promise<T>) => cached(Infinity, () => 0, make).get;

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
