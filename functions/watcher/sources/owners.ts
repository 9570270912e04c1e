import { LRUCache } from 'lru-cache';
import { projectOwnerEvent, topicOf } from '../../../shared/domain/owners/events.ts';
import { observeOwner } from '../../../shared/domain/owners/kinds/all.ts';
import type { OwnerSummary } from '../../../shared/domain/records/owner.ts';
import type { PodSummary } from '../../../shared/domain/records/pod.ts';
import { covers, poolFor } from '../../../shared/domain/settings/pools.ts';
import type { NewestPod, OwnerObservation, WatchedKind } from '../../../shared/domain/snapshots/owners.ts';
import type { Stamp } from '../../../shared/domain/snapshots/types.ts';
import { growingTo } from '../../../shared/lib/cache-options.ts';
import type { Json } from '../../../shared/lib/json.ts';
import { MINUTE } from '../../../shared/lib/time.ts';
import type { Deps } from '../../../shared/services/deps.ts';
import type { Source } from '../reflector.ts';
import type { SendBuffer } from '../send-buffer.ts';
import { SentIndex } from './sent-index.ts';

const MAX_WANTED = 300_000;
const MAX_HELD = 10_000;

const keyOf = (observation: OwnerObservation) =>
  observation.type === 'owner' ? observation.kind : (observation.event?.reason ?? '');

/** Passes on what is said of the owners of the pools' pods, and of the Jobs whose pods will be in a pool. */
export class OwnerSource {
  readonly #deps: Deps;
  readonly #buffer: SendBuffer;
  /** The owners that matter, each with its newest pod if it has one. */
  readonly #wanted = new LRUCache<string, { newestPod?: NewestPod }>(growingTo(MAX_WANTED));
  #sent = new SentIndex<OwnerSummary>();
  /** The latest word on owners that do not matter yet. Their pods come on another connection. */
  readonly #held = new LRUCache<string, Map<string, OwnerObservation>>({ max: MAX_HELD });
  readonly #lastEventAt = new LRUCache<string, number>({ max: MAX_HELD });

  constructor(deps: Deps, buffer: SendBuffer) {
    this.#deps = deps;
    this.#buffer = buffer;
  }

  async loadFromStore(): Promise<void> {
    this.#sent = new SentIndex();
    for await (const { value } of this.#deps.store.owners.existing().scan())
      this.#sent.setFromTable(value.id, value);
  }

  /** Told of each pod of a pool. `stamp` is absent for one that comes from the table. */
  notePod({ uid, createdAt = 0, owner, otherOwners = [] }: OwnedPod, stamp?: Stamp): void {
    for (const id of otherOwners) this.#want(id);
    if (!owner) return;
    const known = this.#wanted.get(owner)?.newestPod;
    if (known && (known.uid === uid || known.createdAt > createdAt)) return;
    const newestPod = { uid, createdAt };
    const sent = this.#sent.get(owner);
    this.#wanted.set(owner, { newestPod });
    if (sent?.refused && stamp) {
      sent.refused = undefined;
      const { id, kind, namespace, name } = sent;
      this.#buffer.add({ type: 'owner-event', owner: { id, kind, namespace, name }, stamp, newestPod });
    }
    this.#want(owner);
  }

  seeEvent(raw: Json, stamp: Stamp): void {
    const projected = projectOwnerEvent(raw, this.#deps.config.pools);
    if (!projected) return;
    const { owner, event } = projected;
    const key = `${owner.id} ${event.reason}`;
    const topic = topicOf(owner.kind, event);
    // These repeat every few seconds. The first refusal after a new pod is news, however soon it comes.
    const isRepeat =
      topic === 'claim' || topic === 'gang' || (topic === 'refusal' && this.#sent.get(owner.id)?.refused);
    const gap = event.at - (this.#lastEventAt.get(key) ?? -Infinity);
    if (isRepeat && gap >= 0 && gap < MINUTE / 2) return;
    this.#lastEventAt.set(key, event.at);
    // A pool with no selector takes whatever the owner would have made.
    if (topic === 'refusal' && this.#takesAllOf(owner.namespace)) this.#want(owner.id);
    this.#offer({ type: 'owner-event', owner, stamp, event });
  }

  of(kind: WatchedKind): Source {
    const observe = (raw: Json, stamp: Stamp, gone?: true) =>
      observeOwner(kind, raw, stamp, this.#deps.config.pools, gone);
    return {
      beginList: ({ namespace }) => {
        const { unseen, see } = this.#sent.beginList(
          (each) => Boolean(each.digests[kind]) && (!namespace || each.namespace === namespace),
        );
        return {
          add: (raw, stamp) => {
            for (const observation of observe(raw, stamp)) {
              see(observation.owner.id);
              this.#offer(observation);
            }
          },
          end: (stamp) => {
            for (const { digests, refused, ...owner } of unseen.values())
              this.#offer({ type: 'owner', owner, stamp, kind, digest: '', gone: true });
          },
        };
      },
      change: (raw, stamp, { deleted }) => {
        for (const observation of observe(raw, stamp, deleted)) this.#offer(observation);
      },
    };
  }

  #takesAllOf(namespace: string): boolean {
    return this.#deps.config.pools.some(
      (pool) => covers(pool, namespace) && pool.selectors.some((selector) => selector.length === 0),
    );
  }

  #want(id: string): void {
    if (!this.#wanted.has(id)) this.#wanted.set(id, {});
    const held = this.#held.get(id);
    this.#held.delete(id);
    for (const observation of held?.values() ?? []) this.#send(observation);
  }

  #offer(observation: OwnerObservation): void {
    const { id, namespace } = observation.owner;
    const template = observation.type === 'owner' ? observation.snapshot?.template : undefined;
    if (template && poolFor(this.#deps.config.pools, namespace, template.labels)) this.#want(id);
    if (this.#wanted.has(id) || this.#sent.get(id)) this.#send(observation);
    else if (!template)
      this.#held.set(id, (this.#held.get(id) ?? new Map()).set(keyOf(observation), observation));
  }

  #send(observation: OwnerObservation): void {
    const { owner } = observation;
    const sent = this.#sent.get(owner.id) ?? { ...owner, digests: {} };
    if (observation.type === 'owner') {
      const { kind, digest, gone } = observation;
      if (this.#sent.isRepeat(owner.id, ({ digests }) => !gone && digests[kind] === digest)) return;
      sent.digests[kind] = gone ? undefined : digest;
      if (gone && kind === 'Job') sent.refused = undefined;
    } else if (observation.event && topicOf(owner.kind, observation.event) === 'refusal') {
      observation.newestPod = this.#wanted.get(owner.id)?.newestPod;
      if (observation.event.at > (observation.newestPod?.createdAt ?? 0)) sent.refused = true;
    }
    this.#buffer.add(observation);
    if (sent.refused || Object.values(sent.digests).some(Boolean)) this.#sent.set(owner.id, sent);
    else this.#sent.delete(owner.id);
  }
}

export type OwnedPod = Pick<PodSummary, 'uid' | 'owner' | 'otherOwners'> & { createdAt?: number };
