import { observeNode, observeNodeGone } from '../../../shared/domain/facts/observe.ts';
import { nodeNameOf } from '../../../shared/domain/facts/project-node.ts';
import type { Stamp } from '../../../shared/domain/facts/types.ts';
import type { NodeSummary } from '../../../shared/domain/records.ts';
import type { Json } from '../../../shared/lib/json.ts';
import type { Deps } from '../../../shared/services/deps.ts';
import { PARTITIONS } from '../../../shared/store/indexes.ts';
import type { Source } from '../reflector.ts';
import type { SendBuffer } from '../send-buffer.ts';

/** Sends nodes that changed, and the count of those that are down, which the reaper's breaker reads. */
export class NodeSource implements Source {
  readonly #deps: Deps;
  readonly #buffer: SendBuffer;
  readonly #nodes = new Map<string, NodeSummary>();
  /** Recalled from a shared table, while a newer observation may still have been in the queue. */
  readonly #unsure = new Set<string>();
  #lastCensus = '';
  #censusAt = 0;

  constructor(deps: Deps, buffer: SendBuffer) {
    this.#deps = deps;
    this.#buffer = buffer;
  }

  async loadFromStore(): Promise<void> {
    for (const node of this.#nodes.values()) node.digest = '';
    for await (const { brief } of this.#deps.store.scan<NodeSummary>('list', PARTITIONS.nodes)) {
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
    const snapshot = observeNode(raw, stamp);
    const { name, digest, node } = snapshot;
    if (!this.#unsure.delete(name) && this.#nodes.get(name)?.digest === digest) return false;
    this.#nodes.set(name, { name, digest, down: node?.ready?.holds === false });
    this.#buffer.add(snapshot);
    return true;
  }

  #lose(name: string, stamp: Stamp): void {
    this.#nodes.delete(name);
    this.#unsure.delete(name);
    this.#buffer.add(observeNodeGone(name, stamp));
  }

  #takeCensus(now: number): void {
    const total = this.#nodes.size;
    const notReady = [...this.#nodes.values()].filter(({ down }) => down).length;
    if (this.#lastCensus === `${notReady}/${total}`) return;
    this.#lastCensus = `${notReady}/${total}`;
    // Two counts in one millisecond must still have an order.
    this.#censusAt = Math.max(now, this.#censusAt + 1);
    this.#buffer.add({ type: 'census', at: this.#censusAt, total, notReady });
  }
}
