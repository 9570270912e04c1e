import { observeNode, observeNodeGone } from '../../../shared/domain/facts/observe.ts';
import { nodeNameOf } from '../../../shared/domain/facts/project-node.ts';
import type { Stamp } from '../../../shared/domain/facts/types.ts';
import type { NodeSummary } from '../../../shared/domain/records/node.ts';
import type { Json } from '../../../shared/lib/json.ts';
import { liesAhead } from '../../../shared/lib/time.ts';
import type { Deps } from '../../../shared/services/deps.ts';
import type { Source } from '../reflector.ts';
import type { SendBuffer } from '../send-buffer.ts';

/** Sends nodes that changed, and the count of those that are down, which the reaper's breaker reads. */
export class NodeSource implements Source {
  readonly #deps: Deps;
  readonly #buffer: SendBuffer;
  readonly #nodes = new Map<string, NodeSummary>();
  /** Loaded from the table, while a newer observation may still have been in the queue. */
  readonly #unsure = new Set<string>();
  #lastCounts = '';
  #countedAt = 0;

  constructor(deps: Deps, buffer: SendBuffer) {
    this.#deps = deps;
    this.#buffer = buffer;
  }

  async loadFromStore(): Promise<void> {
    for (const node of this.#nodes.values()) node.digest = '';
    for await (const { value: node } of this.#deps.store.nodes.existing().scan()) {
      this.#nodes.set(node.name, node);
      this.#unsure.add(node.name);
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
        this.#sendCounts(stamp.at);
      },
    };
  }

  change(raw: Json, stamp: Stamp, { deleted }: { deleted?: true }): void {
    if (deleted) this.#lose(nodeNameOf(raw), stamp);
    if (deleted || this.#see(raw, stamp)) this.#sendCounts(stamp.at);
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

  #sendCounts(now: number): void {
    const total = this.#nodes.size;
    const notReady = [...this.#nodes.values()].filter(({ down }) => down).length;
    if (this.#lastCounts === `${notReady}/${total}`) return;
    this.#lastCounts = `${notReady}/${total}`;
    // Two counts in one millisecond must still have an order.
    this.#countedAt = liesAhead(this.#countedAt, now) ? now : Math.max(now, this.#countedAt + 1);
    this.#buffer.add({ type: 'node-counts', at: this.#countedAt, total, notReady });
  }
}
