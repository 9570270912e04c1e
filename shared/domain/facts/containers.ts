import { runnerOf } from '../runners/all.ts';
import { conditionOf, RESTARTED_IN_PLACE } from '../snapshots/snapshot.ts';
import type { Container, Exit, PodSnapshot, RestartRule } from '../snapshots/types.ts';
import { readExitCode } from './exit-codes.ts';

/** OOMKilled can carry exit 0, when it was a child that was killed. */
export const endedWell = ({ code, reason }: Exit): boolean =>
  (code ?? Number(reason !== 'Completed')) === 0 && reason !== 'OOMKilled';

/** SIGKILL, SIGTERM or their like on Windows, sent by something other than the OOM killer. */
export const looksKilled = ({ code = 0, reason }: Exit): boolean =>
  readExitCode(code).killed === true && reason !== 'OOMKilled';

export const subject = ({ name, role }: Container): string =>
  `${role === 'init' ? 'Init container' : 'Container'} ${name}`;

export const hasFailed = ({ exit }: Container): boolean => exit !== undefined && !endedWell(exit);

export interface MainContainer {
  main?: Container;
  /** Neither the pool nor the pod names it. */
  guessed: boolean;
  /** Those of which one does the work: the main one, or all if nothing says which that is. */
  candidates: Container[];
}

/** The container whose end is the pod's end. If nothing names it, the first stands in for it where a verdict needs one. */
export function mainContainer(pod: PodSnapshot, declared: string[]): MainContainer {
  const apps = pod.containers.filter(({ role }) => role === 'app');
  const first = (names: string[]) => names.map((name) => named(apps, name)).find(Boolean);
  const main = first([...declared, ...(pod.defaultContainer ? [pod.defaultContainer] : [])]);
  if (main) return { main, guessed: false, candidates: [main] };
  const ofTool = first(runnerOf(pod.labels)?.containers ?? []);
  return { main: ofTool ?? apps[0], guessed: true, candidates: ofTool ? [ofTool] : apps };
}

/** Every container that may be doing the pod's work: with steps, all of them, and with no declared one, all there are. */
export function possibleMains(pod: PodSnapshot, declared: string[]): Container[] {
  const apps = pod.containers.filter(({ role }) => role === 'app');
  const groups = [...declared, ...(pod.defaultContainer ? [pod.defaultContainer] : [])].map((name) =>
    apps.filter((container) => isNamed(container, name)),
  );
  return groups.find((group) => group.length > 0) ?? apps;
}

function isNamed(container: Container, name: string): boolean {
  if (name.startsWith('!'))
    return !name
      .slice(1)
      .split(',')
      .some((each) => isNamed(container, each));
  return name.endsWith('*') ? container.name.startsWith(name.slice(0, -1)) : container.name === name;
}

/** Steps run in turn, so `step-*` stands for the one that is at work, or else the one that failed. */
function named(apps: Container[], name: string): Container | undefined {
  const steps = apps.filter((container) => isNamed(container, name));
  // Beside containers that are taken for want of a name, there may be a helper that never ends.
  const failed = name.startsWith('!') ? steps.find(hasFailed) : undefined;
  return failed ?? steps.find(({ exit }) => !exit) ?? steps.find(hasFailed) ?? steps.at(-1);
}

const triggers = ({ negated, codes }: RestartRule, { code = 1 }: Exit) => codes.includes(code) !== negated;

/** One container's rule restarts all the others too, however they ended. */
const isRestartingInPlace = (pod: PodSnapshot) =>
  conditionOf(pod, 'AllContainersRestarting')?.holds ||
  pod.containers.some(
    ({ exit, restartRules }) => exit && restartRules?.find((rule) => triggers(rule, exit))?.restartsAll,
  );

/** The rules decide, then the container's own policy, then the pod's. */
export function wouldRestart(pod: PodSnapshot, container: Container, exit: Exit): boolean {
  const { code = 1, reason } = exit;
  if (reason === RESTARTED_IN_PLACE || isRestartingInPlace(pod)) return true;
  if (container.restartRules?.some((rule) => triggers(rule, exit))) return true;
  const policy = container.restartPolicy ?? pod.restartPolicy;
  return policy !== 'Never' && (code !== 0 || (policy === 'Always' && container.role !== 'init'));
}

/** The run that has just ended, while the container is not running again. */
export const latestExit = ({ exit, running, lastExit }: Container): Exit | undefined =>
  exit ?? (running ? undefined : lastExit);
