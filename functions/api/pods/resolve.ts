import * as z from 'zod';
import type { JudgedPodRecord } from '../../../shared/domain/records/pod.ts';
import { createdAtOf } from '../../../shared/domain/records/pod.ts';
import { isDoomed } from '../../../shared/domain/verdict/outcome.ts';
import { SECOND } from '../../../shared/lib/time.ts';
import type { NameLookup } from './lookup.ts';

/** Decides which of the pods that have borne one name a request means. */

export type Resolution =
  /** `replaced`: the record is its successor's. */
  | { status: 'found' | 'replaced'; record: JudgedPodRecord }
  | { status: 'in-no-pool' }
  | { status: 'unknown' };

/** For a request about the present: the pod with that UID, or else the newest. */
export function resolvePod({ known, live, current }: NameLookup, uid: string | undefined): Resolution {
  if (live.status === 'found' && (uid ?? live.snapshot.ref.uid) === live.snapshot.ref.uid)
    return current ? { status: 'found', record: current } : { status: 'in-no-pool' };
  const record = known.at(-1);
  if (!record) return current ? { status: 'replaced', record: current } : { status: 'unknown' };
  return { status: 'found', record };
}

/** How things stood when a wait began. A client that loops sends it back, so no death falls between two requests.
 * Its UIDs count only for records that bear the name which the request was authorised for. */
export const resumeToken = z.strictObject({
  at: z.int().min(0),
  /** The pod that bore the name then; null for none; absent if the cluster could not say. */
  live: z.string().max(64).nullable().optional(),
  passedOver: z.array(z.string().max(64)).max(20),
  /** When its Job was first found missing. */
  vanishedAt: z.int().min(0).optional(),
});
export type ResumeToken = z.output<typeof resumeToken>;

export function beginWait(
  { known, live, current }: NameLookup,
  createdAfter: number | undefined,
  at: number,
): ResumeToken {
  if (live.status === 'unreachable') return { at, passedOver: [] };
  const liveUid = live.status === 'found' ? live.snapshot.ref.uid : null;
  const passedOver = known.map(({ facts }) => facts.uid).filter((uid) => uid !== liveUid);
  // `createdAfter` may be the predecessor's own creationTimestamp.
  if (current && createdAtOf(current) === createdAfter && isDoomed(current.verdict.state))
    passedOver.push(current.facts.uid);
  return { at, live: liveUid, passedOver };
}

/** A pod is dated when its creation begins, and admission webhooks may hold it up for this long. */
const CREATION_MAY_TAKE = 60 * SECOND;

/** A pod that was over before the wait began, which the wait is therefore not about. */
export function isPredecessor(record: JudgedPodRecord, began: ResumeToken): boolean {
  const { uid, state, since } = record.verdict;
  if (began.passedOver.includes(uid)) return true;
  if (uid === began.live) return false;
  return (
    (state === 'gone' && Date.parse(since) < began.at) ||
    (began.live !== undefined && createdAtOf(record) < began.at - CREATION_MAY_TAKE)
  );
}

/** A creation time has whole seconds. Within the same second, podvigil's own first sight of the pod decides. */
export function isCreatedAfter(record: JudgedPodRecord, moment: number | undefined): boolean {
  const createdAt = createdAtOf(record);
  if (moment === undefined || createdAt > moment) return true;
  return createdAt + SECOND > moment && (record.facts.memory.ungatedSeenAt ?? moment) >= moment;
}
