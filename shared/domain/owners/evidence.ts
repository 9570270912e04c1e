import { MINUTE } from '../../lib/time.ts';
import type { PodFacts } from '../snapshots/facts.ts';
import type { OwnerEvent, OwnerEvidence, OwnerFacts } from '../snapshots/owners.ts';
import { showsDeath } from '../snapshots/snapshot.ts';
import { eventsAbout, topicOf } from './events.ts';
import { gangOf } from './gangs.ts';
import { existing, latestEvents } from './merge-owner.ts';

/** Picks out what a pod's owners say of that pod. A running pod gets next to nothing, so news of an owner costs it no write. */

/** When the pod was deleted: by its own account, or else by its owner's. */
export const removedAt = ({ memory, events, tombstone }: PodFacts): number | undefined =>
  memory.deletion?.requestedAt ?? events.find(({ owner }) => owner)?.at ?? tombstone?.at;

/** Its owner has said that it deleted it. */
export const isNamedByOwner = ({ events }: PodFacts): boolean => events.some(({ owner }) => owner);

/** Its owner no longer wanted it, and gave no failure or eviction as the reason. */
export const wasCancelled = (facts: PodFacts): boolean =>
  facts.fromOwners?.withdrawn === true || (isNamedByOwner(facts) && !facts.fromOwners?.requeued);

const isQueued = ({ objects: { Job: job, Workload: workload } }: OwnerFacts): boolean =>
  !!job?.snapshot?.suspended && !!(job.snapshot.queue || workload);

/** Since when a Job has been deleted or suspended, other than by a queue, while it was unfinished. */
function withdrawnAt(owner: OwnerFacts): number | undefined {
  const job = owner.objects.Job;
  if (!job?.snapshot || job.lastSeen || job.snapshot.conditions.length > 0) return undefined;
  const { deleting, suspended } = job.snapshot;
  return job.gone || deleting || (suspended && !isQueued(owner)) ? job.at : undefined;
}

/** An owner's reason comes at most this long before its delete. */
export const REASON_LEADS_BY = MINUTE;
/** A Job reports its end in an Event only once every pod has stopped. */
const REASON_TRAILS_BY = 5 * MINUTE;

function bearsOn(facts: PodFacts, event: OwnerEvent): boolean {
  const topic = topicOf(event.on.kind, event);
  const pod = facts.newest?.pod;
  if (topic === 'claim' || topic === 'gang') return !pod?.node;
  const deletedAt = removedAt(facts);
  if (topic === 'refusal' || deletedAt === undefined) return false;
  const until = deletedAt + (pod?.graceMs ?? 0) + REASON_TRAILS_BY;
  return event.at >= deletedAt - REASON_LEADS_BY && event.firstAt <= until;
}

/** What was copied before stays, since an owner forgets its older Events and expires. */
export function withOwners(facts: PodFacts, owners: OwnerFacts[]): PodFacts {
  if (owners.length === 0) return facts;
  const was = facts.fromOwners;
  const first = <T>(read: (owner: OwnerFacts) => T | undefined) => owners.map(read).find(Boolean);
  const all = owners.flatMap(({ kind, name, events }) =>
    events.map((event) => ({ ...event, on: { kind, name } })),
  );
  const events = latestEvents([...(was?.events ?? []), ...all].filter((event) => bearsOn(facts, event)));
  const isGated = (facts.newest?.pod.gates.length ?? 0) > 0;
  const removed = removedAt(facts);
  const isRemoved = removed !== undefined;
  const hasFailure = events.some((event) => topicOf(event.on.kind, event) === 'failure');
  const pod = facts.newest?.pod;
  const fellInGang = pod && gangOf(facts.namespace, pod) && (isRemoved || showsDeath(pod));
  const named = first(({ culprit }) => culprit);
  // A gang that lives on has new culprits, and those explain no earlier end.
  const culprit =
    named &&
    !(fellInGang && was?.culprit && was.culprit.at < named.at && was.culprit.at >= (pod.createdAt ?? 0))
      ? named
      : was?.culprit;
  const evidence: OwnerEvidence = {
    job: first(({ objects }) => objects.EphemeralRunner?.snapshot?.job) ?? was?.job,
    events: events.length > 0 ? events : undefined,
    workload:
      isGated && !isRemoved
        ? first((owner) => existing(owner, 'Workload'))
        : was?.workload && isGated
          ? was.workload
          : undefined,
    withdrawn:
      was?.withdrawn ||
      (isRemoved && (first(withdrawnAt) ?? Infinity) <= removed + REASON_LEADS_BY) ||
      undefined,
    requeued: was?.requeued || (isRemoved && first(isQueued)) || undefined,
    culprit: hasFailure || fellInGang ? culprit : undefined,
  };
  return { ...facts, fromOwners: Object.values(evidence).some(Boolean) ? evidence : undefined };
}

/** The part of an owner's facts that any pod reads. While it stays the same, no pod is judged again. */
export const seenByPods = (owner: OwnerFacts) => ({
  events: owner.events,
  workload: existing(owner, 'Workload'),
  job: owner.objects.EphemeralRunner?.snapshot?.job,
  newestPod: owner.newestPod,
  withdrawnAt: withdrawnAt(owner),
  queued: isQueued(owner) || undefined,
  // A placeholder follows its Job.
  digest:
    eventsAbout(owner, 'refusal').length > 0 || owner.objects.Workload
      ? `${owner.objects.Job?.digest} ${(owner.objects.Job ?? owner.objects.EphemeralRunner)?.gone}`
      : undefined,
});
