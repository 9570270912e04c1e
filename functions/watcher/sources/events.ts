import { LRUCache } from 'lru-cache';
import { ownerOf } from '../../../shared/domain/facts/event-owner.ts';
import { resourceVersionOf } from '../../../shared/domain/facts/project-common.ts';
import {
  isEvidence,
  isRoutine,
  type ProjectedEvent,
  tellsOfEnding,
} from '../../../shared/domain/facts/project-event.ts';
import { podRefOf } from '../../../shared/domain/facts/project-pod.ts';
import { attributeEvent } from '../../../shared/domain/owners/events.ts';
import { covers } from '../../../shared/domain/settings/pools.ts';
import type { KubeEvent, PodRef, Stamp } from '../../../shared/domain/snapshots/types.ts';
import { compareRv } from '../../../shared/domain/snapshots/version.ts';
import type { Json } from '../../../shared/lib/json.ts';
import { MINUTE, SECOND } from '../../../shared/lib/time.ts';
import type { Scope } from '../../../shared/ports/cluster.ts';
import type { Deps } from '../../../shared/services/deps.ts';
import type { Source } from '../reflector.ts';
import type { SendBuffer } from '../send-buffer.ts';
import type { OwnerSource } from './owners.ts';
import { type KnownPod, nameKey, type PodSource } from './pods.ts';

type Held = ProjectedEvent & { stamp: Stamp };

const MAX_NAMES = 10_000;
const MAX_HELD_PER_NAME = 16;
/** Pods and Events come on separate connections, so an Event may be this far ahead of its pod. */
const POD_MAY_LAG = SECOND;
const MAX_LOOKUPS_AT_ONCE = 20;

/** A failing readiness probe or mount repeats every few seconds, and says nothing new. */
const isRepetitive = ({ reason, message }: KubeEvent) =>
  reason === 'Unhealthy'
    ? message.startsWith('Readiness')
    : /^(Failed(?!PostStartHook)\w*|Pulling|NetworkNotReady|NotTriggerScaleUp|Nominated|(Pod)?Unschedulable)$/.test(
        reason,
      );

/** Passes on the Events that bear on a pool's pods, on their owners or on a node. */
export class KubeEventSource implements Source {
  readonly #deps: Deps;
  readonly #buffer: SendBuffer;
  readonly #pods: PodSource;
  readonly #owners: OwnerSource;
  /** Events of pods that have not been seen, by the pod's name. */
  readonly #held = new LRUCache<string, Held[]>({ max: MAX_NAMES });
  /** Of those, pods whose Events tell of an ending: they may have come and gone while nobody watched. */
  readonly #orphanCandidates = new LRUCache<string, PodRef & { stamp: Stamp }>({ max: MAX_NAMES });
  readonly #lastRepeatAt = new LRUCache<string, number>({ max: MAX_NAMES });

  constructor(deps: Deps, buffer: SendBuffer, pods: PodSource, owners: OwnerSource) {
    this.#deps = deps;
    this.#buffer = buffer;
    this.#pods = pods;
    this.#owners = owners;
    pods.onOwners = (pod, stamp) => owners.notePod(pod, stamp);
    pods.onArrival = (pod) => this.#release(pod);
  }

  beginList(_: Scope, since: string | undefined) {
    const add = (raw: Json, stamp: Stamp) => {
      if (compareRv(resourceVersionOf(raw), since ?? '') > 0) this.change(raw, stamp, {});
    };
    return { add, end: () => {} };
  }

  change(raw: Json, stamp: Stamp, { deleted }: { deleted?: true }): void {
    // Each reap leaves an Event, and podvigil's own say nothing new.
    if (deleted || raw.reportingComponent === 'podvigil') return;
    this.#owners.seeEvent(raw, stamp);
    const { pools } = this.#deps.config;
    const projected = attributeEvent(raw, pools);
    if (!projected || !isEvidence(projected)) return;
    const { about, event } = projected;
    const owner = about.kind === 'Pod' && ownerOf(projected, this.#pods.sameNamePods(about));
    if (about.kind === 'Node') this.#buffer.add({ type: 'node-event', name: about.name, stamp, event });
    else if (owner) this.#send(owner, { ...projected, stamp });
    else if (!about.uid || !this.#pods.isUnmatched(about.uid)) this.#hold(projected, stamp);
  }

  #hold(projected: ProjectedEvent, stamp: Stamp): void {
    const { namespace, name } = projected.about;
    const key = nameKey(projected.about);
    const held = [...(this.#held.get(key) ?? []), { ...projected, stamp }].slice(-MAX_HELD_PER_NAME);
    this.#held.set(key, held);
    // An owner's word that it deleted a pod bears no UID, so the pod's own Events must give it.
    const uid = held.some(({ event }) => event.owner)
      ? held.findLast(({ about }) => about.uid)?.about.uid
      : tellsOfEnding(projected.event) && projected.about.uid;
    if (uid && this.#deps.config.pools.some((pool) => covers(pool, namespace)))
      this.#orphanCandidates.set(uid, { uid, namespace, name, stamp });
  }

  /** A pod that only Events name is explained from them, once a GET has shown that it is gone. */
  async explainOrphans(): Promise<void> {
    const { cluster, clock } = this.#deps;
    const overdue = [...this.#orphanCandidates.values()].filter(
      ({ stamp }) => stamp.at + POD_MAY_LAG <= clock.now(),
    );
    await Promise.all(
      overdue.slice(0, MAX_LOOKUPS_AT_ONCE).map(async ({ stamp, ...ref }) => {
        const raw = await cluster.getPod(ref.namespace, ref.name);
        if (
          !this.#orphanCandidates.delete(ref.uid) ||
          this.#pods.isUnmatched(ref.uid) ||
          (raw && podRefOf(raw).uid === ref.uid)
        )
          return;
        const held = this.#held.get(nameKey(ref))?.filter(({ about }) => about.uid === ref.uid) ?? [];
        const pod = { ...ref, createdAt: Math.min(stamp.at, ...held.map(({ event }) => event.firstAt)) };
        this.#release(pod, true);
        this.#pods.missing(pod, stamp);
      }),
    );
  }

  #release(pod: Omit<KnownPod, 'digest'>, orphan = false): void {
    this.#orphanCandidates.delete(pod.uid);
    const held = this.#held.get(nameKey(pod));
    if (!held) return;
    const own = held.filter((each) => ownerOf(each, [pod]));
    for (const each of own) this.#send(pod, each, orphan);
    this.#held.set(
      nameKey(pod),
      held.filter((each) => !own.includes(each)),
    );
  }

  #send({ uid, namespace, name }: PodRef, { event, stamp }: Held, orphan = false): void {
    if (isRoutine(event) && !orphan) return;
    if (event.owner) this.#owners.notePod({ uid, otherOwners: [event.owner] });
    if (isRepetitive(event)) {
      const key = `${uid} ${event.id}`;
      if (event.at - (this.#lastRepeatAt.get(key) ?? -Infinity) < MINUTE / 2) return;
      this.#lastRepeatAt.set(key, event.at);
    }
    this.#buffer.add({ type: 'pod-event', ref: { uid, namespace, name }, stamp, event });
  }
}
