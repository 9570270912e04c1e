import type { Deps } from '../../shared/deps.ts';
import { observeNode, observeNodeGone } from '../../shared/facts/observe.ts';
import { nodeNameOf } from '../../shared/facts/project-node.ts';
import type { Stamp } from '../../shared/facts/types.ts';
import type { Json } from '../../shared/json.ts';
import { PARTITIONS } from '../../shared/store/filings.ts';
import type { NodeBrief } from '../../shared/store/records.ts';
import type { Outbox } from './outbox.ts';
import type { Feed } from './stream.ts';

/** Sends nodes that changed, and the count of those that are down, which the reaper's breaker reads. */
export class NodeFeed implements Feed {
  readonly #deps: Deps;
  readonly #outbox: Outbox;
  readonly #nodes = new Map<string, NodeBrief>();
  /** Recalled from a shared table, while a newer observation may still have been in the queue. */
  readonly #unsure = new Set<string>();
  #lastCensus = '';
  #censusAt = 0;

  constructor(deps: Deps, outbox: Outbox) {
    this.#deps = deps;
    this.#outbox = outbox;
  }

  async recall(): Promise<void> {
    for (const node of this.#nodes.values()) node.digest = '';
    for await (const { brief } of this.#deps.store.scan<NodeBrief>('list', PARTITIONS.nodes)) {
      this.#nodes.set(brief.name, brief);
      if (!this.#deps.store.exclusive) this.#unsure.add(brief.name);
    }
  }

  beginList() {
    const unseen = new Set(this.#nodes.keys());
    return {
      add: (raw: Json, stamp: Stamp) => {
        unseen.delete(nodeNameOf(raw));
        this.#unsure.delete(nodeNameOf(raw));
        this.#see(raw, stamp);
      },
      end: (stamp: Stamp) => {
        for (const name of unseen) this.#lose(name, stamp);
        this.#takeCensus(stamp.at);
      },
    };
  }

  change(raw: Json, stamp: Stamp, { deleted }: { deleted?: true }): void {
    if (deleted) this.#lose(nodeNameOf(raw), stamp);
    if (deleted || this.#see(raw, stamp)) this.#takeCensus(stamp.at);
  }

  #see(raw: Json, stamp: Stamp): boolean {
    const sighting = observeNode(raw, stamp);
    const { name, digest, node } = sighting;
    if (!this.#unsure.delete(name) && this.#nodes.get(name)?.digest === digest) return false;
    this.#nodes.set(name, { name, digest, down: node?.ready?.holds === false });
    this.#outbox.add(sighting);
    return true;
  }

  #lose(name: string, stamp: Stamp): void {
    this.#nodes.delete(name);
    this.#unsure.delete(name);
    this.#outbox.add(observeNodeGone(name, stamp));
  }

  #takeCensus(now: number): void {
    const total = this.#nodes.size;
    const notReady = [...this.#nodes.values()].filter(({ down }) => down).length;
    if (this.#lastCensus === `${notReady}/${total}`) return;
    this.#lastCensus = `${notReady}/${total}`;
    // Two counts in one millisecond must still have an order.
    this.#censusAt = Math.max(now, this.#censusAt + 1);
    this.#outbox.add({ type: 'census', at: this.#censusAt, total, notReady });
  }
}
