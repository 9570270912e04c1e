import { MINUTE, SECOND } from '../../lib/time.ts';
import type { Container, Exit, PodSnapshot, Run } from '../facts/types.ts';
import { kindsOf, PRESETS } from '../settings/presets.ts';

export const SHORT_RUN = 2 * MINUTE;
const CRASH_LOOP_RUNS = 3;

/** OOMKilled can carry exit 0, when it was a child that was killed. */
export const endedWell = ({ code, reason }: Exit): boolean =>
  (code ?? Number(reason !== 'Completed')) === 0 && reason !== 'OOMKilled';

/** SIGKILL or SIGTERM, sent by something other than the OOM killer. */
export const looksKilled = ({ code, reason }: Exit): boolean =>
  (code === 137 || code === 143) && reason !== 'OOMKilled';

export const hasFailed = ({ exit }: Container): boolean => exit !== undefined && !endedWell(exit);

/** The container whose end is the pod's end. A guess may make a pod failed, but nothing more. */
export function mainContainer(pod: PodSnapshot, declared: string[]): { main?: Container; guessed: boolean } {
  const apps = pod.containers.filter(({ role }) => role === 'app');
  const first = (names: string[]) => names.map((name) => named(apps, name)).find(Boolean);
  const main = first([...declared, ...(pod.defaultContainer ? [pod.defaultContainer] : [])]);
  if (main) return { main, guessed: false };
  return {
    main: first(kindsOf(pod.labels).flatMap((kind) => PRESETS[kind].containers)) ?? apps[0],
    guessed: true,
  };
}

/** Steps run in turn, so `step-*` stands for the one that is at work, or else the one that failed. */
function named(apps: Container[], name: string): Container | undefined {
  if (!name.endsWith('*')) return apps.find((container) => container.name === name);
  const steps = apps.filter((container) => container.name.startsWith(name.slice(0, -1)));
  return steps.find(({ exit }) => !exit) ?? steps.find(hasFailed) ?? steps.at(-1);
}

/** The container's rules decide, then its own policy, then the pod's. */
export function wouldRestart(pod: PodSnapshot, container: Container, { code = 1 }: Exit): boolean {
  if (container.restartRules?.some(({ negated, codes }) => codes.includes(code) !== negated)) return true;
  const policy = container.restartPolicy ?? pod.restartPolicy;
  return policy !== 'Never' && (code !== 0 || (policy === 'Always' && container.role !== 'init'));
}

/** The run that has just ended, while the container is not running again. */
export const latestExit = ({ exit, running, lastExit }: Container): Exit | undefined =>
  exit ?? (running ? undefined : lastExit);

const wasShort = ({ startedAt, finishedAt }: Exit) =>
  !startedAt || !finishedAt || finishedAt - startedAt < SHORT_RUN;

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
export function crashLoopSince(pod: PodSnapshot, container: Container, runs: Run[]): number | undefined {
  const last = container.running ? container.restarts - 1 : container.restarts;
  const seen = runs.filter((run) => run.container === container.name && run.number <= last);
  const recent = seen.filter(({ number }) => number > last - CRASH_LOOP_RUNS);
  const [oldest] = recent;
  if (last < CRASH_LOOP_RUNS - 1 || !oldest || !recent.every(wasShort)) return undefined;

  if (recent.length < CRASH_LOOP_RUNS && !followsShortRuns(pod, container, oldest)) return undefined;
  const streak = seen.slice(seen.findLastIndex((run) => !wasShort(run)) + 1);
  return (streak[CRASH_LOOP_RUNS - 1] ?? streak.at(-1))?.finishedAt ?? pod.startedAt ?? pod.createdAt ?? 0;
}
