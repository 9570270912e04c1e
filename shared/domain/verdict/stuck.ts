import { formatDuration, MINUTE } from '../../lib/time.ts';
import { endedWell } from '../facts/containers.ts';
import { conditionOf } from '../snapshots/snapshot.ts';
import { explainExit } from './causes/exits.ts';
import { type Finding, firstFinding, lowerFirst } from './causes/finding.ts';
import { DELAYS } from './causes/rules.ts';
import { unexplainedUnreadiness } from './causes/unexplained.ts';
import { crashLoopSince, SHORT_RUN } from './crash-loop.ts';
import type { Evidence } from './evidence.ts';
import { hasBeenReady, startedWaitingAt } from './start-clock.ts';

export const SELDOM_CLEARS_AFTER = 2 * MINUTE;

export interface Stuck {
  /** It may lie in the future. */
  since: number;
  finding: Finding;
  until?: number;
}

/** Each way in which a pod that is not ready is stuck, or will be if nothing changes. */
export const waysToBeStuck = (evidence: Evidence, obstacle: Finding | undefined): Stuck[] =>
  [crashLoop(evidence), blocked(evidence, obstacle), timedOut(evidence, obstacle)].filter(
    (way) => way !== undefined,
  );

/** Every attempt may report Ready, so the loop is over only once a run has lasted. */
export function crashLoop(evidence: Evidence): Stuck | undefined {
  const { pod, now, node } = evidence;
  if (node.downSince !== undefined) return undefined;
  for (const container of pod.containers) {
    const exit = container.exit ?? container.lastExit;
    const since = crashLoopSince(evidence, container);
    const until = container.running ? (container.running.since ?? 0) + SHORT_RUN : undefined;
    const recovered =
      (until !== undefined && until <= now) || (container.role === 'init' && exit && endedWell(exit));
    if (!exit || since === undefined || recovered) continue;
    const last = explainExit(evidence, container, exit);
    const finding: Finding =
      last.kind === 'completed'
        ? {
            ...last,
            kind: 'exit-error',
            summary: `Crash loop: container ${container.name} keeps exiting with code 0.`,
            hint: 'Its restart policy is Always. Keep the process running, or run it as a Job.',
          }
        : { ...last, summary: `Crash loop: ${lowerFirst(last.summary)}` };
    return { since: Math.min(since, now), finding, until };
  }
  return undefined;
}

function blocked(evidence: Evidence, finding: Finding | undefined): Stuck | undefined {
  if (!finding?.clears) return undefined;
  const initialized = conditionOf(evidence.pod, 'Initialized');
  const began =
    finding.at ?? Math.max(startedWaitingAt(evidence), initialized?.holds ? (initialized.at ?? 0) : 0);
  return {
    since: finding.clears === 'never' ? Math.min(began, evidence.now) : began + SELDOM_CLEARS_AFTER,
    finding,
  };
}

function timedOut(evidence: Evidence, obstacle: Finding | undefined): Stuck | undefined {
  if (hasBeenReady(evidence) || obstacle?.kind === 'gated' || obstacle?.kind === 'completed')
    return undefined;
  const { startTimeout } = evidence.rules;
  const finding =
    obstacle ??
    firstFinding(DELAYS, evidence) ??
    unexplainedUnreadiness(evidence, `Not ready within ${formatDuration(startTimeout)}`);
  return { since: startedWaitingAt(evidence) + startTimeout, finding };
}
