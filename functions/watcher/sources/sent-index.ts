/**
 * What was last sent of each object that exists, so that a repeat is skipped and a list shows what has vanished.
 * The cluster's size bounds it.
 *
 * A session fills it from the table, while a newer observation may still be in the queue. Say that the table has A,
 * the queue has B, and the object goes back to A: to skip that as a repeat would leave B stored. So an entry from the
 * table is unconfirmed, and a watch's first word on it is always sent.
 */
export class SentIndex<Entry> {
  readonly #entries = new Map<string, Entry>();
  readonly #unconfirmed = new Set<string>();

  get(id: string): Entry | undefined {
    return this.#entries.get(id);
  }

  values(): Entry[] {
    return [...this.#entries.values()];
  }

  set(id: string, entry: Entry): void {
    this.#entries.set(id, entry);
  }

  setFromTable(id: string, entry: Entry): void {
    this.#entries.set(id, entry);
    this.#unconfirmed.add(id);
  }

  delete(id: string): void {
    this.#entries.delete(id);
    this.#unconfirmed.delete(id);
  }

  /** If it is not, the caller must send the object. */
  isRepeat(id: string, isSame: (sent: Entry) => boolean): boolean {
    const sent = this.#entries.get(id);
    return !this.#unconfirmed.delete(id) && sent !== undefined && isSame(sent);
  }

  /** A list trusts the table, or each start would send everything. The session lists again if the queue may lag. */
  beginList(isCovered: (entry: Entry) => boolean = () => true) {
    const unseen = new Map([...this.#entries].filter(([, entry]) => isCovered(entry)));
    return {
      unseen: unseen as ReadonlyMap<string, Entry>,
      see: (id: string): void => {
        unseen.delete(id);
        this.#unconfirmed.delete(id);
      },
    };
  }
}
