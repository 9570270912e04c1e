/** What a plain exit means, going by the pool's rules, the tool's exit codes and the log, in that order. */

import { digest } from '../../../lib/digest.ts';
import { searchInTime } from '../../../lib/patterns.ts';
import type { Exit, LogEvidence } from '../../facts/types.ts';
import { readLog } from '../../logs/read-log.ts';
import { SIGNALS } from '../../logs/signals.ts';
import type { JudgeRules, PoolRule } from '../../settings/types.ts';
import type { Evidence } from '../evidence.ts';
import type { Finding } from './finding.ts';

export type Meaning = Pick<Finding, 'summary' | 'hint' | 'retryable' | 'work'> & { kind?: 'node-fault' };

const matchesText = (pattern: string, text: string) => (searchInTime([pattern], text)?.[0]?.length ?? 0) > 0;

/** All that a verdict may know of a log. */
export function whatLogShows(
  text: string,
  { rules = [] }: JudgeRules,
): Pick<LogEvidence, 'signal' | 'matched'> {
  const matched = rules.flatMap(({ log }) => (log && matchesText(log, text) ? digest(log) : []));
  return { signal: readLog(text).signal ?? undefined, matched: matched.length > 0 ? matched : undefined };
}

const fits = ({ log, message, exitCode }: PoolRule, exit: Exit, seen: LogEvidence | undefined) =>
  (exitCode === undefined || [exitCode].flat().some((code) => code === exit.code)) &&
  (log === undefined || seen?.matched?.includes(digest(log))) &&
  (message === undefined || matchesText(message, exit.message ?? ''));

export function meaningOf(
  { facts, rules, runner }: Evidence,
  container: string,
  exit: Exit,
): Meaning | undefined {
  const { fromLog } = facts;
  const isOfThisRun =
    fromLog?.container === container &&
    (!fromLog.endedAt || !exit.finishedAt || fromLog.endedAt === exit.finishedAt);
  const seen = isOfThisRun ? fromLog : undefined;

  const rule = rules.rules?.find((each) => fits(each, exit, seen));
  if (rule) return { summary: rule.summary, hint: rule.hint, retryable: rule.retryable };

  const documented = runner?.exitCodes?.[exit.code ?? 0];
  const name = seen?.signal ?? (exit.message ? readLog(exit.message).signal : null);
  const signal = name ? SIGNALS[name] : undefined;
  if (!signal || (documented && signal.fault !== 'platform')) return documented;
  const { summary, hint, fault, cause } = signal;
  return { summary, hint, ...(fault === 'platform' && { retryable: true }), ...(cause && { kind: cause }) };
}
