import { boundPod } from '../shared/domain/facts/bound-pod.ts';
import { ownerOf } from '../shared/domain/facts/event-owner.ts';
import { resourceVersionOf } from '../shared/domain/facts/project-common.ts';
import { isEvidence, type ProjectedEvent } from '../shared/domain/facts/project-event.ts';
import { nodeNameOf, projectNode } from '../shared/domain/facts/project-node.ts';
import { podRefOf, projectPod } from '../shared/domain/facts/project-pod.ts';
import { attributeEvent, projectOwnerEvent, subjectOf } from '../shared/domain/owners/events.ts';
import { isWatchedKind, observeOwner } from '../shared/domain/owners/kinds/all.ts';
import { mergeOwner, noOwnerFacts } from '../shared/domain/owners/merge-owner.ts';
import type { Pool } from '../shared/domain/settings/types.ts';
import type { OwnerFacts, OwnerObservation } from '../shared/domain/snapshots/owners.ts';
import { isTerminal, lastDateIn } from '../shared/domain/snapshots/snapshot.ts';
import type {
  NodeObservation,
  PodObservation,
  PodRef,
  PodSnapshot,
  Stamp,
} from '../shared/domain/snapshots/types.ts';
import { type Json, object, objects, string, time } from '../shared/lib/json.ts';
import { latest } from '../shared/lib/time.ts';
import { type PastVerdict, pastVerdictIn } from './past-verdicts.ts';
import type { InputLine } from './read-objects.ts';

/** All that an input says of one pod. */
export interface PodInput extends PodRef {
  /** The position of its first mention. */
  position: number;
  observations: PodObservation[];
  /** Its last snapshot. With none, only Events name it. */
  pod?: PodSnapshot;
  createdAt?: number;
  goneAt?: number;
  isGlimpse?: true;
  /** The latest that podvigil wrote of it on its owner. */
  past?: PastVerdict;
}

interface PendingEvent extends ProjectedEvent {
  stamp: Stamp;
  position: number;
  past?: PastVerdict;
}

const nameOf = ({ namespace, name }: { namespace: string; name: string }) => `${namespace}/${name}`;

export function append<T>(lists: Map<string, T[]>, key: string, item: T): void {
  const list = lists.get(key);
  if (list) list.push(item);
  else lists.set(key, [item]);
}

const lastHeardFrom = (node: Json) =>
  objects(object(node.status).conditions).reduce<number | undefined>(
    (last, each) => latest(last, time(each.lastHeartbeatTime), time(each.lastTransitionTime)),
    undefined,
  );

/** Sorts the lines of an input into the observations of each pod, node and owner, keeping only their projections. */
export class ObservationCollector {
  readonly nodes = new Map<string, NodeObservation[]>();
  readonly owners = new Map<string, { facts: OwnerFacts; position: number }>();
  /** The names of the pods that each owner says it created. */
  readonly created = new Map<string, string[]>();
  readonly #pods = new Map<string, PodInput>();
  readonly #sameNamePods = new Map<string, PodInput[]>();
  readonly #events: PendingEvent[] = [];
  #position = 0;
  #reached: number | undefined;
  /** No line with no time of its own is dated later than this. */
  readonly #present: number;

  readonly #pools: Pool[];

  constructor(present: number, pools: Pool[] = []) {
    this.#pools = pools;
    this.#present = present;
  }

  add(line: InputLine): void {
    this.#position++;
    const { kind } = line.object;
    if (kind === 'Pod') this.#addPod(line);
    else if (kind === 'Node') this.#addNode(line);
    else if (kind === 'Event') this.#addEvent(line);
    else if (isWatchedKind(kind))
      for (const observation of observeOwner(
        kind,
        line.object,
        this.#stamp(line, undefined),
        this.#pools,
        line.type === 'DELETED' || undefined,
      ))
        this.#addToOwner(observation);
  }

  /** Every pod, in order of first mention. Events are handed out last, when all namesakes are known. */
  finish(): PodInput[] {
    for (const pending of this.#events)
      if (pending.about.uid) this.#hand(pending, this.#namedBy(pending, pending.about.uid));
    for (const pending of this.#events) if (!pending.about.uid) this.#hand(pending, this.#livingAt(pending));
    return [...this.#pods.values()].sort((a, b) => a.position - b.position);
  }

  sameNamePodsOf(ref: { namespace: string; name: string }): PodInput[] {
    return this.#sameNamePods.get(nameOf(ref)) ?? [];
  }

  /** Among equal or missing resourceVersions, the later line is the newer. */
  #stamp({ object: raw, at }: InputLine, latestDate: number | undefined): Stamp {
    this.#reached = latest(this.#reached, latestDate);
    return {
      epoch: 0,
      rv: resourceVersionOf(raw) + String(this.#position).padStart(10, '0'),
      at: at ?? Math.min(latestDate ?? this.#present, this.#present),
    };
  }

  #addPod(line: InputLine): void {
    const ref = podRefOf(line.object);
    const pod = boundPod(projectPod(line.object, this.#pools), ref.namespace, this.#pools);
    const stamp = this.#stamp(line, lastDateIn(pod));
    // A filtered watch also says DELETED of a pod that only left its selector.
    const deleted = (line.type === 'DELETED' && (pod.deletion !== undefined || isTerminal(pod))) || undefined;
    const podInput = this.#mention(ref, this.#position);
    podInput.observations.push({ type: 'pod', ref, stamp, pod, digest: '', deleted });
    podInput.pod = pod;
    podInput.isGlimpse = line.isGlimpse;
    podInput.createdAt = pod.createdAt;
    if (deleted) podInput.goneAt = stamp.at;
  }

  #addNode(line: InputLine): void {
    const name = nodeNameOf(line.object);
    const node = line.type === 'DELETED' ? undefined : projectNode(line.object);
    // A deleted node does not say when it went, but a stream's earlier lines came before that.
    const stamp = this.#stamp(line, latest(lastHeardFrom(line.object), node ? undefined : this.#reached));
    append(this.nodes, name, { type: 'node', name, stamp, node, digest: '' });
  }

  #addEvent(line: InputLine): void {
    const born = string(line.object.message ?? line.object.note)?.match(/^Created pod: (\S+)$/)?.[1];
    const creator = born && subjectOf(line.object);
    if (creator) append(this.created, creator.id, born);
    const past = pastVerdictIn(line.object);
    const ofOwner = projectOwnerEvent(line.object, this.#pools);
    if (ofOwner) this.#addToOwner({ type: 'owner-event', ...ofOwner, stamp: this.#stamp(line, undefined) });
    const projected = past ?? attributeEvent(line.object, this.#pools);
    if (!projected) return;
    const { about, event } = projected;
    const stamp = this.#stamp(line, event.at || undefined);
    if (about.kind === 'Pod') this.#events.push({ about, event, stamp, position: this.#position, past });
    else if (isEvidence(projected))
      append(this.nodes, about.name, { type: 'node-event', name: about.name, stamp, event });
  }

  #addToOwner(observation: OwnerObservation): void {
    const { owner } = observation;
    const { facts, position } = this.owners.get(owner.id) ?? {
      facts: noOwnerFacts(owner),
      position: this.#position,
    };
    this.owners.set(owner.id, { facts: mergeOwner(facts, observation), position });
  }

  #mention({ uid, namespace, name }: PodRef, position: number): PodInput {
    const known = this.#pods.get(uid);
    if (known) return known;
    const podInput = { uid, namespace, name, position, observations: [] };
    this.#pods.set(uid, podInput);
    append(this.#sameNamePods, nameOf(podInput), podInput);
    return podInput;
  }

  /** A static pod's Events bear another UID than its mirror's, and an excerpt may have lost its UID. */
  #namedBy({ about, position }: PendingEvent, uid: string): PodInput {
    return (
      this.#pods.get(uid) ??
      this.sameNamePodsOf(about).find((each) => each.pod?.mirror || each.uid === nameOf(about)) ??
      this.#mention({ ...about, uid }, position)
    );
  }

  #livingAt(pending: PendingEvent): PodInput | undefined {
    const sameNamePods = this.sameNamePodsOf(pending.about);
    return sameNamePods.length > 0
      ? ownerOf(pending, sameNamePods)
      : this.#mention({ ...pending.about, uid: nameOf(pending.about) }, pending.position);
  }

  #hand(pending: PendingEvent, owner: PodInput | undefined): void {
    if (!owner) return;
    const { event, stamp, position, past } = pending;
    if (past && past.event.at >= (owner.past?.event.at ?? 0)) owner.past = past;
    // The scheduler may name a preemptor by its UID alone.
    const preemptor = this.#pods.get(event.message.match(/^Preempted by pod (\S+)/)?.[1] ?? '');
    if (preemptor) event.related ??= nameOf(preemptor);
    owner.position = Math.min(owner.position, position);
    if (!owner.pod) {
      owner.goneAt = latest(owner.goneAt, event.at || stamp.at);
      if (event.reason === 'Scheduled') owner.createdAt = event.firstAt;
    }
    if (isEvidence(pending)) owner.observations.push({ type: 'pod-event', ref: owner, stamp, event });
  }
}
