import { MINUTE, SECOND } from '../../lib/time.ts';
import type { Run } from '../snapshots/facts.ts';
import { conditionOf, lastRunNumber, RESTARTED_IN_PLACE } from '../snapshots/snapshot.ts';
import type { Container, Exit, KubeEvent, PodSnapshot } from '../snapshots/types.ts';
import type { Evidence } from './evidence.ts';
import { eventsOn } from './evidence.ts';

export const SHORT_RUN = 2 * MINUTE;
const CRASH_LOOP_RUNS = 3;
const NEVER_RAN = ['StartError', 'ContainerCannotRun'];

/** A run that ended with no times began when it was seen to, and was over by the time that the next began. */
function withTimes(run: Run, pod: PodSnapshot, starts: Run[]): Run {
  const startOf = (number: number) =>
    starts.find((start) => start.container === run.container && start.number === number)?.startedAt;
  const restart = conditionOf(pod, 'AllContainersRestarting');
  return {
    ...run,
    startedAt: run.startedAt ?? startOf(run.number),
    finishedAt: run.finishedAt ?? startOf(run.number + 1) ?? (restart?.holds ? restart.at : undefined),
  };
}

/** A run of unknown length is not short, unless the kubelet itself is backing off. */
function wasShort({ startedAt, finishedAt, reason = '' }: Run, { waiting }: Container): boolean {
  if (startedAt && finishedAt) return finishedAt - startedAt < SHORT_RUN;
  return (
    NEVER_RAN.includes(reason) || (reason !== RESTARTED_IN_PLACE && waiting?.reason === 'CrashLoopBackOff')
  );
}

/** A status shows two runs at most. The kubelet's growing back-off, or a young pod, vouches for the rest. */
function followsShortRuns(
  pod: PodSnapshot,
  { waiting, running, exit, lastExit }: Container,
  oldest: Run,
): boolean {
  if (waiting?.reason === 'CrashLoopBackOff' && !waiting.message?.startsWith('back-off 10s')) return true;
  // The pause is none after the first crash, 10 s after the second and 20 s after the third.
  const pause = (running?.since ?? exit?.startedAt ?? 0) - (lastExit?.finishedAt ?? Infinity);
  if (pause >= (running ? 20 : 10) * SECOND) return true;
  const age = (oldest.startedAt ?? oldest.finishedAt ?? Infinity) - (pod.startedAt ?? 0);
  return age < oldest.number * SHORT_RUN;
}

/** When its third short run in a row ended; undefined if it is not in a crash loop. */
export function crashLoopSince(evidence: Evidence, container: Container): number | undefined {
  const { pod, facts, now } = evidence;
  const { runs, starts = [] } = facts.memory;
  const last = lastRunNumber(container);
  const seen = runs
    .filter((run) => run.container === container.name && run.number <= last)
    .map((run) => withTimes(run, pod, starts));
  const isShort = (run: Run) => wasShort(run, container) && !plannedRestart(evidence, container, run);
  const recent = seen.filter(({ number }) => number > last - CRASH_LOOP_RUNS);
  const [oldest] = recent;
  if (last < CRASH_LOOP_RUNS - 1 || !oldest || !recent.every(isShort)) return undefined;

  if (recent.length < CRASH_LOOP_RUNS && !followsShortRuns(pod, container, oldest)) return undefined;
  const streak = seen.slice(seen.findLastIndex((run) => !isShort(run)) + 1);
  // A missing time is never taken for an early one: a reap delay starts from it.
  return (streak[CRASH_LOOP_RUNS - 1] ?? streak.at(-1))?.finishedAt ?? facts.newest?.at ?? now;
}

const PLANNED = /resize requires restart|definition changed/;

/** The Event of a kill by which the kubelet applied a change to the container. Such a run did not crash. */
export function plannedRestart(evidence: Evidence, container: Container, exit: Exit): KubeEvent | undefined {
  const { startedAt = 0, finishedAt } = exit;
  if (finishedAt === undefined) return undefined;
  const from = Math.max(startedAt, finishedAt - evidence.pod.graceMs - 5 * SECOND);
  return eventsOn(evidence, container).find(
    ({ reason, message, firstAt, at }) =>
      reason === 'Killing' &&
      PLANNED.test(message) &&
      [firstAt, at].some((time) => time >= from && time <= finishedAt + SECOND),
  );
}
