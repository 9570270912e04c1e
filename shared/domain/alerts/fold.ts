import type { PendingNotification } from '../records/pod.ts';
import { isOver } from '../verdict/judge.ts';
import { rootKindOf } from './filter.ts';

/** Keeps a pod's record small when it changes faster than its notices are routed. */

const MAX_NOTICES = 40;
/** These may be on their way already, so they are never folded. */
export const ROUTED_AT_ONCE = 20;

/** All that a sink's filters look at. So a sink that misses a notice gets the one that counts it. */
const kindOf = ({ type, verdict, replaces, onlyResolves }: PendingNotification) =>
  JSON.stringify([
    [type, onlyResolves, verdict.pool, verdict.team, verdict.labels, verdict.state],
    [verdict.cause?.kind, rootKindOf(verdict), rootKindOf(replaces)],
  ]);

const isDeath = ({ type, verdict }: PendingNotification) => type === 'reaped' || isOver(verdict.state);

/** Which notice gives way to which: one that is repeated later, or failing that one that is no death. */
function pairToFold(notices: PendingNotification[]): [number, number] {
  const kinds = notices.map(kindOf);
  const repeatOf = (at: number) => kinds.indexOf(kinds[at] ?? '', at + 1);
  const foldable = [...notices.entries()].slice(ROUTED_AT_ONCE, -1);
  const [repeated] = foldable.find(([at]) => repeatOf(at) >= 0) ?? [];
  if (repeated !== undefined) return [repeated, repeatOf(repeated)];
  const [from = ROUTED_AT_ONCE] = foldable.find(([, notice]) => !isDeath(notice)) ?? [];
  return [from, from + 1];
}

/** Takes one notice out of a list that has grown too long, and counts it in a later one. */
export function fold(notices: PendingNotification[]): PendingNotification[] {
  if (notices.length <= MAX_NOTICES) return notices;
  const [from, into] = pairToFold(notices);
  const { folded = 0, fresh = false } = notices[from] ?? {};
  return notices
    .map((notice, at) =>
      at === into
        ? { ...notice, fresh: notice.fresh || fresh, folded: (notice.folded ?? 0) + folded + 1 }
        : notice,
    )
    .toSpliced(from, 1);
}
