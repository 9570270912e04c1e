import { LRUCache } from 'lru-cache';
import type { NodeSnapshotObservation } from '../domain/facts/observe.ts';
import { observeNode, observeNodeGone } from '../domain/facts/observe.ts';
import { resourceVersionOf } from '../domain/facts/project-common.ts';
import { changedInstances } from '../domain/records/instance.ts';
import type { NodeRecord } from '../domain/records/node.ts';
import { withObservation } from '../domain/records/node.ts';
import type { NodeObservation } from '../domain/snapshots/types.ts';
import { hasKubeStatus } from '../lib/errors.ts';
import { MINUTE, SECOND } from '../lib/time.ts';
import type { Clock } from '../ports/clock.ts';
import type { Cluster } from '../ports/cluster.ts';
import type { Log } from '../ports/log.ts';
import type { Store } from '../store/store.ts';
import type { StatusCache } from './status.ts';

/** The edit of a node's record for an observation. Its instance is written first, so a crash repeats that and never loses it. */
export async function editNode(
  { instances }: Store,
  record: NodeRecord | undefined,
  observation: NodeObservation,
  now: number,
): Promise<NodeRecord | undefined> {
  const next = withObservation(record, observation, now);
  for (const [id, instance] of next ? changedInstances(record?.facts, next.facts, now) : [])
    await instances.update(id, (old) =>
      // An instance that has joined again under another name is not this node's to retire.
      instance.expiresAt !== undefined && old && old.node !== instance.node ? undefined : instance,
    );
  return next;
}

export type NodeReader = ReturnType<typeof nodeReader>;

/** Reads what is known of a node. One with no record is unknown, not gone, until a GET says 404. */
export function nodeReader(store: Store, status: StatusCache, cluster: Cluster, clock: Clock, log: Log) {
  /** After a GET has failed, none is made until then. */
  let pausedUntil = -Infinity;

  /** From the table, or for a node that is not in it, from the cluster. */
  async function read(name: string | undefined): Promise<NodeRecord | undefined> {
    if (!name) return undefined;

    const mayAsk = (record: NodeRecord | undefined) =>
      !record?.facts.newest && clock.monotonic() >= pausedUntil;
    const known = await store.nodes.get(name);
    if (!mayAsk(known)) return known;

    const { after } = await store.nodes.update(name, async (record) => {
      if (!mayAsk(record)) return undefined;
      try {
        return editNode(store, record, await readLive(name), clock.now());
      } catch (error) {
        log.debug('cannot read a node', { node: name }, error);
        pausedUntil = clock.monotonic() + (hasKubeStatus(error, 403) ? 5 * MINUTE : 5 * SECOND);
        return undefined;
      }
    });
    return after;
  }

  async function readLive(name: string): Promise<NodeSnapshotObservation> {
    const [raw, { heartbeat }] = await Promise.all([cluster.getNode(name), status.read()]);
    // A 404 has no version, so any snapshot outranks it.
    const stamp = { epoch: heartbeat?.epoch ?? 0, rv: raw ? resourceVersionOf(raw) : '0', at: clock.now() };
    return raw ? observeNode(raw, stamp) : observeNodeGone(name, stamp);
  }

  /** Asks the cluster whether a node that the table calls down is back. Its many pods share one answer. */
  const refreshed = new LRUCache<string, true>({
    max: 1000,
    ttl: SECOND,
    fetchMethod: async (name) => {
      const live =
        (await store.nodes.get(name))?.facts.newest?.node && (await readLive(name).catch(() => undefined));
      if (live?.node?.ready?.holds)
        await store.nodes.update(name, (record) =>
          record?.facts.newest?.digest === live.digest
            ? undefined
            : editNode(store, record, live, clock.now()),
        );
      return true as const;
    },
  });

  return { read, readLive, refresh: (name: string) => refreshed.fetch(name) };
}
