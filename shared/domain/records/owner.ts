import { isSameJson } from '../../lib/json.ts';
import { HOUR, SECOND } from '../../lib/time.ts';
import { isGone } from '../facts/merge-pod.ts';
import { standingRefusals } from '../owners/events.ts';
import { seenByPods } from '../owners/evidence.ts';
import { linkedOwnersOf } from '../owners/links.ts';
import { mergeOwner, noOwnerFacts } from '../owners/merge-owner.ts';
import type { PodFacts } from '../snapshots/facts.ts';
import type { OwnerFacts, OwnerObservation, OwnerRef, WatchedKind } from '../snapshots/owners.ts';

export interface OwnerRecord {
  facts: OwnerFacts;
  /** When its pods are to be judged again, or its placeholder lapses. */
  dueAt?: number;
  expiresAt?: number;
}

/** What the watcher needs to send only what differs from the table. */
export interface OwnerSummary extends OwnerRef {
  /** Of the objects that exist. */
  digests: { [Kind in WatchedKind]?: string };
  refused?: true;
}

/** Ties a pod to an owner, so that the owner's news reaches it. */
export interface LinkRecord {
  uid: string;
  createdAt: number;
  expiresAt?: number;
}

/** The pods are judged a second time after this: the first may have been cut short, or come before the pod at fault. */
const WRITES_SETTLE = 3 * SECOND;

export function summaryOfOwner(facts: OwnerFacts): OwnerSummary | undefined {
  const { id, kind, namespace, name, objects } = facts;
  const digests = Object.entries(objects).flatMap(([key, each]) => (each.gone ? [] : [[key, each.digest]]));
  const refused = standingRefusals(facts).length > 0 || undefined;
  return digests.length > 0 || refused
    ? { id, kind, namespace, name, digests: Object.fromEntries(digests), refused }
    : undefined;
}

/** Undefined when the observation adds nothing. */
export function withOwnerObservation(
  record: OwnerRecord | undefined,
  observation: OwnerObservation,
  now: number,
  historyFor: number,
): OwnerRecord | undefined {
  const old = record?.facts ?? noOwnerFacts(observation.owner);
  const facts = mergeOwner(old, observation);
  if (isSameJson(facts, record?.facts)) return undefined;
  const exists = Object.values(facts.objects).some(({ gone }) => !gone);
  return {
    facts,
    dueAt: isSameJson(seenByPods(facts), seenByPods(old)) ? record?.dueAt : now + WRITES_SETTLE,
    expiresAt: exists ? undefined : now + Math.max(historyFor, HOUR),
  };
}

/** The links that a write of a pod adds or ends, by the owner's id. */
export function changedLinks(
  before: PodFacts | undefined,
  after: PodFacts,
  now: number,
  historyFor: number,
): [string, LinkRecord][] {
  const [were, are] = [before ? linkedOwnersOf(before) : [], linkedOwnersOf(after)];
  const link = (expiresAt: number | undefined) => ({
    uid: after.uid,
    createdAt: after.newest?.pod.createdAt ?? 0,
    expiresAt,
  });
  const isSame = (id: string) => before && were.includes(id) && isGone(before) === isGone(after);
  return [
    ...are
      .filter((id) => !isSame(id))
      .map((id): [string, LinkRecord] => [
        id,
        link(isGone(after) ? now + Math.max(historyFor, HOUR) : undefined),
      ]),
    ...were.filter((id) => !are.includes(id)).map((id): [string, LinkRecord] => [id, link(now)]),
  ];
}
