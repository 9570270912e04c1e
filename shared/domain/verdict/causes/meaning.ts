/** What a plain exit means, going by the pool's rules, the tool's exit codes, the log and the node's health. */

import { LRUCache } from 'lru-cache';
import { digest } from '../../../lib/digest.ts';
import { searchInTime } from '../../../lib/patterns.ts';
import type { LogReading } from '../../logs/read-log.ts';
import { readLog } from '../../logs/read-log.ts';
import { SIGNALS, type SignalName } from '../../logs/signals.ts';
import type { JudgeRules, PoolRule } from '../../settings/types.ts';
import type { LogEvidence } from '../../snapshots/facts.ts';
import type { Exit } from '../../snapshots/types.ts';
import type { Evidence } from '../evidence.ts';
import type { Meaning } from './finding.ts';
import { nodeProblemBehind } from './node-problem.ts';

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

/** A tool's codes say nothing of a container that someone else added to its pod. */
function documentedBy({ runner, main }: Evidence, name: string, { code = 0 }: Exit): Meaning | undefined {
  const known = runner?.exitCodes?.[code];
  if (!known) return undefined;
  const { container, ...meaning } = known;
  return name === main?.name || name === container ? meaning : undefined;
}

/** A dead pod is judged several times, and its termination message stays the same. */
const readings = new LRUCache<string, LogReading>({ max: 1000, memoMethod: (text) => readLog(text) });

export function meaningOf(evidence: Evidence, container: string, exit: Exit): Meaning | undefined {
  const { facts, rules } = evidence;
  const { fromLog } = facts;
  const isOfThisRun =
    fromLog?.container === container &&
    (!fromLog.endedAt || !exit.finishedAt || fromLog.endedAt === exit.finishedAt);
  const seen = isOfThisRun ? fromLog : undefined;

  const rule = rules.rules?.find((each) => fits(each, exit, seen));
  if (rule) return { summary: rule.summary, hint: rule.hint, retryable: rule.retryable };

  const documented = documentedBy(evidence, container, exit);
  const name = seen?.signal ?? (exit.message ? readings.memo(exit.message).signal : null) ?? undefined;
  const signal = name && SIGNALS[name];
  const own = !signal || (documented && signal.fault !== 'platform') ? documented : meaningOfSignal(signal);
  // A shell's 126 and 127 are about the command, whatever ails the node.
  const isExplained = documented !== undefined || exit.code === 126 || exit.code === 127;
  const ofNode = nodeProblemBehind(evidence, exit, name, isExplained);
  return own && ofNode ? { ...own, ...ofNode, summary: `${own.summary} ${ofNode.summary}` } : (own ?? ofNode);
}

const meaningOfSignal = ({ summary, hint, fault, cause }: (typeof SIGNALS)[SignalName]): Meaning => ({
  summary,
  hint,
  ...(fault === 'platform' && { retryable: true }),
  ...(cause && { kind: cause }),
});
