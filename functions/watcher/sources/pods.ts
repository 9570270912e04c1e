import { LRUCache } from 'lru-cache';
import { observePod, type PodSnapshotObservation } from '../../../shared/domain/facts/observe.ts';
import { podRefOf, projectLabels } from '../../../shared/domain/facts/project-pod.ts';
import { ownersInSummary } from '../../../shared/domain/owners/links.ts';
import { covers, poolFor } from '../../../shared/domain/settings/pools.ts';
import { isTerminal } from '../../../shared/domain/snapshots/snapshot.ts';
import type { PodName, PodRef, Stamp } from '../../../shared/domain/snapshots/types.ts';
import { array, type Json, object } from '../../../shared/lib/json.ts';
import { HOUR } from '../../../shared/lib/time.ts';
import type { Scope } from '../../../shared/ports/cluster.ts';
import type { Deps } from '../../../shared/services/deps.ts';
import { ClusterRestoredError, type Source } from '../reflector.ts';
import type { SendBuffer } from '../send-buffer.ts';
import type { OwnedPod } from './owners.ts';
import { SentIndex } from './sent-index.ts';

export interface KnownPod extends PodRef {
  createdAt?: number;
  goneAt?: number;
  /** Of what was last sent. */
  digest: string;
  /** Its phase was final by then. */
  hadEnded?: boolean;
}

type How = Pick<PodSnapshotObservation, 'deleted' | 'initial' | 'replayed'>;

const MAX_REMEMBERED = 20_000;

/** The API server deletes a finished pod in two steps, a moment apart, and the second says all that the first did. */
const isAboutToVanish = ({ deletionGracePeriodSeconds, finalizers }: Json) =>
  deletionGracePeriodSeconds === 0 && array(finalizers).length === 0;

export const nameKey = ({ namespace, name }: PodName): string => `${namespace}/${name}`;

/** Matches the pools' selectors itself: a filtered watch would report a relabelled pod as deleted. */
export class PodSource implements Source {
  /** Called when a pod of a pool is first seen. */
  onArrival: (pod: KnownPod) => void = () => {};
  /** Called with each new snapshot, and for each pod that the table holds. */
  onOwners: (pod: OwnedPod, stamp?: Stamp) => void = () => {};
  readonly #deps: Deps;
  readonly #buffer: SendBuffer;
  /** Every pod that is, or was, in a pool and still exists. */
  readonly #sent = new SentIndex<KnownPod>();
  readonly #liveByName = new Map<string, KnownPod>();
  readonly #goneByName = new LRUCache<string, KnownPod[]>({ max: MAX_REMEMBERED });
  readonly #unmatchedPods = new LRUCache<string, true>({ max: MAX_REMEMBERED });

  constructor(deps: Deps, buffer: SendBuffer) {
    this.#deps = deps;
    this.#buffer = buffer;
  }

  /** Learns what the table holds, so that only what differs from it is sent. */
  async loadFromStore(poolNames: string[]): Promise<void> {
    const { store, config, clock } = this.#deps;
    for (const pod of this.#sent.values()) pod.digest = '';
    for (const pool of [...poolNames, null]) {
      for await (const { value } of store.pods.liveIn(pool).scan()) {
        const { uid, namespace, name, createdAt, digest } = value;
        this.onOwners(value);
        // The digest does not say whose rules judged a pod out of its pool, so such a pod is sent again.
        const pod = { uid, namespace, name, createdAt, digest: pool === null ? '' : digest };
        if (config.pools.some((each) => covers(each, namespace))) {
          this.#sent.setFromTable(uid, pod);
          this.#rememberName(pod);
        }
        // Its namespace is no longer watched; judging it again takes it out of the pool.
        else if (pool !== null) this.#buffer.add({ type: 'recheck-pod', id: uid });
      }
      let count = 0;
      for await (const { value } of store.pods.goneSince(pool, clock.now() - HOUR).scan()) {
        const { uid, namespace, name, createdAt, goneAt } = value;
        this.onOwners(value);
        this.#rememberGone({ uid, namespace, name, createdAt, digest: '' }, goneAt);
        if (++count === MAX_REMEMBERED) break;
      }
    }
  }

  /** The pods that bear or lately bore a name. */
  sameNamePods(ref: PodName): KnownPod[] {
    const live = this.#liveByName.get(nameKey(ref));
    return [...(this.#goneByName.get(nameKey(ref)) ?? []), ...(live ? [live] : [])];
  }

  isUnmatched(uid: string): boolean {
    return this.#unmatchedPods.has(uid);
  }

  beginList({ namespace }: Scope, since: string | undefined) {
    const { unseen, see } = this.#sent.beginList((pod) => !namespace || pod.namespace === namespace);
    const initial = (since === undefined && unseen.size === 0) || undefined;
    const beganAt = this.#deps.clock.now();
    return {
      add: (raw: Json, stamp: Stamp) => {
        const ref = podRefOf(raw);
        see(ref.uid);
        // After etcd is restored, its versions soon pass our checkpoint again, so they no longer show the restore.
        // But a UID is never used twice: a pod that we saw go, and that is listed now, can only have been restored.
        if (since !== undefined && !this.#sent.get(ref.uid) && this.#wasGone(ref, beganAt))
          throw new ClusterRestoredError(`the pod ${nameKey(ref)} is back after it had gone`);
        this.#see(raw, stamp, { initial }, false);
      },
      end: (stamp: Stamp) => {
        for (const pod of unseen.values()) this.missing(pod, stamp);
      },
    };
  }

  change(raw: Json, stamp: Stamp, how: How): void {
    this.#see(raw, stamp, how, true);
  }

  #see(raw: Json, stamp: Stamp, how: How, watched: boolean): void {
    const { deleted } = how;
    const { pools } = this.#deps.config;
    const ref = podRefOf(raw);
    const known = this.#sent.get(ref.uid);
    if (!known && !poolFor(pools, ref.namespace, projectLabels(object(raw.metadata).labels))) {
      this.#unmatchedPods.set(ref.uid, true);
      return;
    }
    if (watched && !deleted && known?.hadEnded && isAboutToVanish(object(raw.metadata))) return;
    const snapshot = observePod(raw, stamp, pools);
    if (!deleted && this.#sent.isRepeat(ref.uid, ({ digest }) => digest === snapshot.digest)) return;
    this.#buffer.add(Object.assign(snapshot, how));

    const pod = known ?? { ...ref, createdAt: snapshot.pod.createdAt, digest: '' };
    pod.digest = snapshot.digest;
    pod.hadEnded = isTerminal(snapshot.pod);
    if (deleted) this.#rememberGone(pod, stamp.at);
    else {
      this.#sent.set(pod.uid, pod);
      this.#rememberName(pod);
    }
    if (!known) this.onArrival(pod);
    this.onOwners({ uid: ref.uid, createdAt: pod.createdAt, ...ownersInSummary(ref, snapshot.pod) }, stamp);
  }

  missing({ uid, namespace, name, createdAt }: Omit<KnownPod, 'digest'>, stamp: Stamp): void {
    this.#buffer.add({ type: 'pod-missing', ref: { uid, namespace, name }, stamp });
    this.#rememberGone({ uid, namespace, name, createdAt, digest: '' }, stamp.at);
  }

  #wasGone(ref: PodRef, before: number): boolean {
    return this.sameNamePods(ref).some(({ uid, goneAt = Infinity }) => uid === ref.uid && goneAt < before);
  }

  #rememberName(pod: KnownPod): void {
    const gone = this.#goneByName.get(nameKey(pod));
    if (gone)
      this.#goneByName.set(
        nameKey(pod),
        gone.filter(({ uid }) => uid !== pod.uid),
      );
    this.#liveByName.set(nameKey(pod), pod);
  }

  #rememberGone(pod: KnownPod, goneAt: number): void {
    const key = nameKey(pod);
    this.#sent.delete(pod.uid);
    if (this.#liveByName.get(key)?.uid === pod.uid) this.#liveByName.delete(key);
    const others = this.#goneByName.get(key)?.filter(({ uid }) => uid !== pod.uid) ?? [];
    this.#goneByName.set(
      key,
      [...others, { ...pod, goneAt }].sort((a, b) => (a.goneAt ?? 0) - (b.goneAt ?? 0)).slice(-4),
    );
  }
}
