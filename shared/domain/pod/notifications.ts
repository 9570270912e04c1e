/**
 * Decides what the alert sinks are to be told when a pod changes. Each change that some sink wants becomes a
 * notification in the pod's record, which `notify` later hands to the sinks. A death that more evidence may yet
 * explain waits a moment there, and until it is sent, a better reading simply takes its place.
 */

import type { ReapAnswer, Verdict } from '../../contract.ts';
import { MINUTE, SECOND } from '../../lib/time.ts';
import { isInScope, isOngoing, isTrouble, matchesSink, rootKindOf } from '../alerts/filter.ts';
import { fold } from '../alerts/fold.ts';
import { resolvesAny } from '../alerts/pod-thread.ts';
import { gangOf } from '../owners/gangs.ts';
import type { PendingNotification, PodRecord } from '../records/pod.ts';
import type { Config, SinkConfig } from '../settings/types.ts';
import { hasChanged, isOver } from '../verdict/outcome.ts';
import { FIRST_READ, LAST_READ, lastReadAt } from './saved-log.ts';

const isDying = ({ state }: Verdict) => state === 'terminating' || isOver(state);

/** A log that cannot be read holds an alert up for no longer than this. */
const LOG_COMES_WITHIN = 3 * SECOND;

/** How long a verdict waits for its log, for an Event that is a moment behind, or for its owner's or its gang's news. */
function waitForEvidence({ log, logOf }: PodRecord, verdict: Verdict): number {
  const { cause, work } = verdict;
  const isPlainExit = cause?.kind === 'exit-error';
  const mayHavePeer = isPlainExit
    ? gangOf(verdict.namespace, verdict)
    : cause?.kind === 'peer-failed' && !cause.peer;
  if (mayHavePeer) return 5 * SECOND;
  // The log may show that the job had failed by itself on a broken node.
  const logMayTell = isPlainExit || cause?.kind === 'node-fault';
  if (log === 'pending' && (logMayTell || logOf === FIRST_READ)) return LOG_COMES_WITHIN;
  if (cause?.kind === 'deleted') return work === 'interrupted' && verdict.owner ? 3 * SECOND : 0;
  const isKill = isPlainExit && (cause.exitCode === 137 || cause.exitCode === 143);
  return isKill || cause?.kind === 'unknown' ? 1.5 * SECOND : 0;
}

/** When a verdict that came at this time may be passed on. */
export function settledAt(record: PodRecord, verdict: Verdict, at: number): number {
  const readsAgainAt =
    record.logOf === LAST_READ && record.log === 'done' ? undefined : lastReadAt(record.facts);
  const forScript =
    readsAgainAt && !isOver(verdict.state) ? Math.min(readsAgainAt + LOG_COMES_WITHIN, at + MINUTE) : 0;
  return Math.max(at + waitForEvidence(record, verdict), forScript);
}

const ACTIONS: Partial<Record<ReapAnswer['decision'], string>> = {
  reaped: 'podvigil deleted it.',
  due: 'podvigil is about to delete it.',
};

function append(record: PodRecord, notification: Omit<PendingNotification, 'sequence'>): PodRecord {
  const sequence = record.sequence + 1;
  return {
    ...record,
    sequence,
    notifications: fold([...record.notifications, { ...notification, sequence }]),
  };
}

/** The last notification, if it is about this state and still waits for evidence. */
function unsentIn(
  { notifications }: PodRecord,
  { state }: Verdict,
  now: number,
): PendingNotification | undefined {
  const last = notifications.at(-1);
  return last?.verdict.state === state && last.notBefore > now ? last : undefined;
}

/** All of a verdict that decides which sinks hear of it, and in which incident. */
const routeOf = (verdict: Verdict) => `${rootKindOf(verdict)} ${isTrouble(verdict)} ${verdict.retryable}`;

/** `record` already holds the new verdict; `was` is the one before. */
export function withNotifications(
  record: PodRecord,
  was: Verdict | undefined,
  verdict: Verdict,
  reap: ReapAnswer,
  config: Config,
  now: number,
): PodRecord {
  if (!was || hasChanged(was, verdict) || routeOf(was) !== routeOf(verdict))
    return notifyChange(record, was, verdict, reap, config, now);
  // No sink heard of it while it was in no pool, but its death may have been told before it left.
  const wasTold = isOver(verdict.state) && record.countedAs === rootKindOf(verdict);
  if (was.pool === null && verdict.pool !== null && !wasTold)
    return notifyChange(record, undefined, verdict, reap, config, now);
  if (was.pool !== verdict.pool) return notifyResolve(record, verdict, config, now);

  const unsent = unsentIn(record, verdict, now);
  if (!unsent) return record;
  const notBefore = Math.max(now, settledAt(record, verdict, unsent.at));
  return { ...record, notifications: record.notifications.with(-1, { ...unsent, verdict, notBefore }) };
}

function notifyChange(
  record: PodRecord,
  was: Verdict | undefined,
  verdict: Verdict,
  reap: ReapAnswer,
  config: Config,
  now: number,
): PodRecord {
  const recovered = verdict.state === 'ready' || verdict.state === 'starting';
  const current = recovered ? { ...record, countedAs: undefined, quiet: undefined } : record;
  const kind = rootKindOf(verdict);
  const isRerouted = was && routeOf(was) !== routeOf(verdict);
  const replaces = isRerouted && isDying(was) ? was : undefined;
  const isWanted = (sink: SinkConfig) =>
    matchesSink(sink, verdict) || (replaces && matchesSink(sink, replaces));
  if (current.quiet || !config.alerts.some(isWanted)) return notifyResolve(current, verdict, config, now);

  const fresh =
    isTrouble(verdict) && (current.countedAs !== kind || isOngoing(verdict) || replaces !== undefined);
  const next = fresh ? { ...current, countedAs: kind } : current;
  const notification = {
    at: now,
    notBefore: settledAt(record, verdict, now),
    verdict,
    action: ACTIONS[reap.decision] ?? null,
    fresh,
  };
  if (was?.state !== verdict.state) return append(next, { ...notification, type: 'state', replaces });
  const unsent = unsentIn(next, verdict, now);
  if (!unsent) return append(next, { ...notification, type: 'correction', replaces: was });
  const { type, folded } = unsent;
  return append(
    { ...next, notifications: next.notifications.slice(0, -1) },
    { ...notification, type, replaces: unsent.replaces, folded },
  );
}

/** For a change that the filters drop. A pod that raised no alert gets no notification, and so costs no write. */
function notifyResolve(record: PodRecord, verdict: Verdict, config: Config, now: number): PodRecord {
  if (!resolvesAny(record, verdict, config.alerts)) return record;
  return append(record, {
    type: 'state',
    at: now,
    notBefore: now,
    verdict,
    action: null,
    fresh: false,
    onlyResolves: true,
  });
}

/** For what podvigil itself has done. */
function notifyDeed(
  record: PodRecord,
  deed: Pick<PendingNotification, 'type' | 'verdict' | 'action'>,
  config: Config,
  now: number,
): PodRecord {
  if (!config.alerts.some((sink) => isInScope(sink, deed.verdict))) return record;
  return append(record, { ...deed, at: now, notBefore: now, fresh: false });
}

export const notifyReap = (record: PodRecord, verdict: Verdict, config: Config, now: number): PodRecord =>
  notifyDeed(record, { type: 'reaped', verdict, action: ACTIONS.reaped ?? null }, config, now);

export const notifyRerun = (
  record: PodRecord,
  verdict: Verdict,
  url: string | null,
  config: Config,
  now: number,
): PodRecord =>
  notifyDeed(
    record,
    { type: 'rerun', verdict, action: `podvigil ran the job again${url ? `: ${url}` : '.'}` },
    config,
    now,
  );
