import type { Change, IndexCache, IndexReader } from '../ports/changes.ts';

/** Reads a partition once, and from then on follows this process's own writes. */
export class LocalIndexCache<T> implements IndexCache<T> {
  version = 0;
  protected readonly index: IndexReader<T>;
  protected values = new Map<string, T>();
  #loaded = false;
  #refreshing: Promise<void> | undefined;
  #changedMeanwhile: Change<T>[] = [];

  constructor(index: IndexReader<T>) {
    this.index = index;
    index.subscribe((change) => {
      if (this.#refreshing) this.#changedMeanwhile.push(change);
      this.apply(change);
    });
  }

  get size(): number {
    return this.values.size;
  }

  async read(urgent = false): Promise<ReadonlyMap<string, T>> {
    if (this.isOutdated(urgent)) {
      this.#refreshing ??= this.refresh()
        .then(() => {
          for (const change of this.#changedMeanwhile) this.apply(change);
        })
        .finally(() => {
          this.#refreshing = undefined;
          this.#changedMeanwhile = [];
        });
      await this.#refreshing;
    }
    return this.values;
  }

  forget(id: string): void {
    this.values.delete(id);
  }

  protected isOutdated(_urgent: boolean): boolean {
    return !this.#loaded;
  }

  protected async refresh(): Promise<void> {
    const values = new Map<string, T>();
    for await (const { id, value } of this.index.scan()) if (value !== undefined) values.set(id, value);
    this.values = values;
    this.#loaded = true;
    this.version++;
  }

  protected apply({ id, value }: Change<T>): void {
    const was = this.values.get(id);
    if (was === undefined || value === undefined || !this.index.isAsGood?.(was, value)) this.version++;
    if (value === undefined) this.values.delete(id);
    else this.values.set(id, value);
    this.index.onChange?.({ id, value });
  }
}
