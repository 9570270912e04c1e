import { observeNode, observeNodeGone } from '../../../shared/domain/facts/observe.ts';
import { nodeNameOf } from '../../../shared/domain/facts/project-node.ts';
import type { NodeSummary } from '../../../shared/domain/records/node.ts';
import type { Stamp } from '../../../shared/domain/snapshots/types.ts';
import type { Json } from '../../../shared/lib/json.ts';
import { liesAhead } from '../../../shared/lib/time.ts';
import type { Deps } from '../../../shared/services/deps.ts';
import type { Source } from '../reflector.ts';
import type { SendBuffer } from '../send-buffer.ts';
import { SentIndex } from './sent-index.ts';

/** Sends nodes that changed, and the count of those that are down, which the reaper's breaker reads. */
export class NodeSource implements Source {
  readonly #deps: Deps;
  readonly #buffer: SendBuffer;
  readonly #sent = new SentIndex<NodeSummary>();
  #lastCounts = '';
  #countedAt = 0;

  constructor(deps: Deps, buffer: SendBuffer) {
    this.#deps = deps;
    this.#buffer = buffer;
  }

  async loadFromStore(): Promise<void> {
    for (const node of this.#sent.values()) node.digest = '';
    for await (const { value: node } of this.#deps.store.nodes.existing().scan())
      this.#sent.setFromTable(node.name, node);
  }

  beginList() {
    const { unseen, see } = this.#sent.beginList();
    return {
      add: (raw: Json, stamp: Stamp) => {
        see(nodeNameOf(raw));
        this.#see(raw, stamp);
      },
      end: (stamp: Stamp) => {
        for (const name of unseen.keys()) this.#sendGone(name, stamp);
        this.#sendCounts(stamp.at);
      },
    };
  }

  change(raw: Json, stamp: Stamp, { deleted }: { deleted?: true }): void {
    if (deleted) this.#sendGone(nodeNameOf(raw), stamp);
    if (deleted || this.#see(raw, stamp)) this.#sendCounts(stamp.at);
  }

  #see(raw: Json, stamp: Stamp): boolean {
    const snapshot = observeNode(raw, stamp);
    const { name, digest, node } = snapshot;
    if (this.#sent.isRepeat(name, (sent) => sent.digest === digest)) return false;
    this.#sent.set(name, { name, digest, down: node?.ready?.holds === false });
    this.#buffer.add(snapshot);
    return true;
  }

  #sendGone(name: string, stamp: Stamp): void {
    this.#sent.delete(name);
    this.#buffer.add(observeNodeGone(name, stamp));
  }

  #sendCounts(now: number): void {
    const nodes = this.#sent.values();
    const total = nodes.length;
    const notReady = nodes.filter(({ down }) => down).length;
    if (this.#lastCounts === `${notReady}/${total}`) return;
    this.#lastCounts = `${notReady}/${total}`;
    // Two counts in one millisecond must still have an order.
    this.#countedAt = liesAhead(this.#countedAt, now) ? now : Math.max(now, this.#countedAt + 1);
    this.#buffer.add({ type: 'node-counts', at: this.#countedAt, total, notReady });
  }
}
