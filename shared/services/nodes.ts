import type { NodeSnapshotObservation } from '../domain/facts/observe.ts';
import { observeNode, observeNodeGone } from '../domain/facts/observe.ts';
import { resourceVersionOf } from '../domain/facts/project-common.ts';
import type { NodeFacts } from '../domain/facts/types.ts';
import type { NodeRecord } from '../domain/records/node.ts';
import { withObservation } from '../domain/records/node.ts';
import { hasKubeStatus } from '../lib/errors.ts';
import { MINUTE, SECOND } from '../lib/time.ts';
import type { Clock } from '../ports/clock.ts';
import type { Cluster } from '../ports/cluster.ts';
import type { Log } from '../ports/log.ts';
import type { Store } from '../store/store.ts';
import type { StatusCache } from './status.ts';

interface NodeReaderContext {
  store: Store;
  status: StatusCache;
  cluster: Cluster;
  clock: Clock;
  log: Log;
}

/** Reads what is known of a node. One with no record is unknown, not gone, until a GET says 404. */
export class NodeReader {
  readonly #context: NodeReaderContext;
  /** After a GET has failed, none is made until then. */
  #pausedUntil = -Infinity;

  constructor(context: NodeReaderContext) {
    this.#context = context;
  }

  /** From the table, or for a node that is not in it, from the cluster. */
  async read(name: string | undefined): Promise<NodeFacts | undefined> {
    if (!name) return undefined;
    const { store, clock, log } = this.#context;
    const mayAsk = (record: NodeRecord | undefined) =>
      !record?.facts.newest && clock.monotonic() >= this.#pausedUntil;
    const known = await store.nodes.get(name);
    if (!mayAsk(known)) return known?.facts;

    const { after } = await store.nodes.update(name, async (record) => {
      if (!mayAsk(record)) return undefined;
      try {
        return withObservation(record, await this.readLive(name), clock.now());
      } catch (error) {
        log.debug('cannot read a node', { node: name }, error);
        this.#pausedUntil = clock.monotonic() + (hasKubeStatus(error, 403) ? 5 * MINUTE : 5 * SECOND);
        return undefined;
      }
    });
    return after?.facts;
  }

  async readLive(name: string): Promise<NodeSnapshotObservation> {
    const { cluster, status, clock } = this.#context;
    const [raw, { beat }] = await Promise.all([cluster.getNode(name), status.read()]);
    // A 404 has no version, so any snapshot outranks it.
    const stamp = { epoch: beat?.epoch ?? 0, rv: raw ? resourceVersionOf(raw) : '0', at: clock.now() };
    return raw ? observeNode(raw, stamp) : observeNodeGone(name, stamp);
  }
}
