import type { PendingNotification } from '../records/pod.ts';
import { isOver } from '../verdict/outcome.ts';
import { rootKindOf } from './filter.ts';

/** Keeps a pod's record small when it changes faster than its notifications are routed. */

const MAX_NOTIFICATIONS = 40;
/** These may be on their way already, so they are never folded. */
export const ROUTED_AT_ONCE = 20;

/** All that a sink's filters look at. So a sink that misses a notification gets the one that counts it. */
const kindOf = ({ type, verdict, replaces, onlyResolves }: PendingNotification) =>
  JSON.stringify([
    [type, onlyResolves, verdict.pool, verdict.team, verdict.labels, verdict.state],
    [verdict.work, verdict.cause?.kind, rootKindOf(verdict), rootKindOf(replaces)],
  ]);

const isDeath = ({ type, verdict }: PendingNotification) => type === 'reaped' || isOver(verdict.state);

/** Which notification gives way to which: one that is repeated later, or failing that one that is no death. */
function pairToFold(notifications: PendingNotification[]): [number, number] {
  const kinds = notifications.map(kindOf);
  const repeatOf = (at: number) => kinds.indexOf(kinds[at] ?? '', at + 1);
  const foldable = [...notifications.entries()].slice(ROUTED_AT_ONCE, -1);
  const [repeated] = foldable.find(([at]) => repeatOf(at) >= 0) ?? [];
  if (repeated !== undefined) return [repeated, repeatOf(repeated)];
  const [from = ROUTED_AT_ONCE] = foldable.find(([, notification]) => !isDeath(notification)) ?? [];
  return [from, from + 1];
}

/** Takes one notification out of a list that has grown too long, and counts it in a later one. */
export function fold(notifications: PendingNotification[]): PendingNotification[] {
  if (notifications.length <= MAX_NOTIFICATIONS) return notifications;
  const [from, into] = pairToFold(notifications);
  const { folded = 0, fresh = false } = notifications[from] ?? {};
  return notifications
    .map((notification, at) =>
      at === into
        ? {
            ...notification,
            fresh: notification.fresh || fresh,
            folded: (notification.folded ?? 0) + folded + 1,
          }
        : notification,
    )
    .toSpliced(from, 1);
}
