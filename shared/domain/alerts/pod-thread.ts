import type { Verdict } from '../../contract.ts';
import type { DeliveryRecord } from '../records/alert.ts';
import type { PendingNotification, PodRecord, PodThread } from '../records/pod.ts';
import type { SinkConfig } from '../settings/types.ts';
import { isInScope, isPager, matchesSink } from './filter.ts';

/** What a `per: pod` sink is sent about one pod, given what it has been sent so far. */

const keepsAlertsOpen = (sink: SinkConfig) => sink.per === 'pod' && isPager(sink);

export const isWell = ({ state }: Verdict): boolean => state === 'ready' || state === 'succeeded';

export const threadTo = (sink: string, threads: PodThread[] = []): PodThread =>
  threads.find((thread) => thread.sink === sink) ?? { sink, messages: 0 };

const endsAlertIn = (pool: string | null, verdict: Verdict) =>
  isWell(verdict) || verdict.state === 'gone' || verdict.pool !== pool;

/** The verdict ends an alert that is open, or that a notification still to be routed may open. */
export const resolvesAny = (
  { threads, notifications }: PodRecord,
  verdict: Verdict,
  sinks: SinkConfig[],
): boolean =>
  threads?.some(({ open }) => open && endsAlertIn(open.pool, verdict)) ||
  notifications.some(
    ({ verdict: opening }) =>
      endsAlertIn(opening.pool, verdict) &&
      sinks.some((sink) => keepsAlertsOpen(sink) && matchesSink(sink, opening)),
  );

function passesFilters(sink: SinkConfig, { type, verdict, replaces, onlyResolves }: PendingNotification) {
  if (type === 'reaped' || type === 'rerun') return isInScope(sink, verdict);
  // A corrected cause is no change of state, so it waits for the next event. A pod that has gone has no next one.
  const isLastWord = verdict.state === 'gone' && verdict.cause?.kind !== replaces?.cause?.kind;
  const alreadyTold =
    type === 'correction' && !isLastWord && replaces !== undefined && matchesSink(sink, replaces);
  return !onlyResolves && !alreadyTold && matchesSink(sink, verdict);
}

export interface PodMessage {
  role: 'event' | 'trigger' | 'resolve';
  /** Alertmanager knows an alert by its labels, so a resolve names the pool that its trigger did. */
  pool: string | null;
  notBefore?: number;
}

/** With no `sink`, it has left the config, and only hears of the end of an alert that it has open. */
export function messagesFor(
  sink: SinkConfig | undefined,
  notification: PendingNotification,
  { open }: PodThread,
): PodMessage[] {
  const { type, verdict, at } = notification;
  const { pool } = verdict;
  if (!sink) return open && endsAlertIn(open.pool, verdict) ? [{ role: 'resolve', pool: open.pool }] : [];
  const passes = passesFilters(sink, notification);
  if (!keepsAlertsOpen(sink)) return passes ? [{ role: 'event', pool }] : [];

  const staysOpen = open?.pool === pool && !isWell(verdict);
  // A reap or a re-run passes every filter on causes and may be heard after `gone`, so it only adds to an open alert.
  if (type === 'reaped' || type === 'rerun') return passes && staysOpen ? [{ role: 'trigger', pool }] : [];
  const triggers = passes && !isWell(verdict);
  const messages: PodMessage[] = [];
  if (open && !staysOpen) messages.push({ role: 'resolve', pool: open.pool });
  if (triggers) messages.push({ role: 'trigger', pool });
  // A pod can go within a second of its death, and a page that closes so soon wakes nobody.
  if (verdict.state === 'gone' && (triggers || staysOpen))
    messages.push({ role: 'resolve', pool, notBefore: at + sink.resolveAfter });
  return messages;
}

/** The thread once its next message is stored. */
export function extendThread(thread: PodThread, { alert, status }: DeliveryRecord): PodThread {
  const messages = thread.messages + 1;
  const sent = status !== 'silenced';
  const open = { pool: alert.pool, sent: sent || thread.open?.sent === true };
  return {
    sink: thread.sink,
    messages,
    lastSent: sent ? messages : thread.lastSent,
    open: alert.thread.role === 'trigger' ? open : undefined,
  };
}

/** Two functions may route the same pod at once, so the thread that has come furthest wins. */
export function mergeThreads(stored: PodThread[] = [], routed: PodThread[]): PodThread[] | undefined {
  const all = [...stored, ...routed].filter(({ messages }) => messages > 0);
  const furthest = new Map(all.sort((a, b) => a.messages - b.messages).map((each) => [each.sink, each]));
  return furthest.size > 0 ? [...furthest.values()] : undefined;
}
