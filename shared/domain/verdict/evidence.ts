import type { MainContainer } from '../facts/containers.ts';
import { endedWell, hasFailed, mainContainer, wouldRestart } from '../facts/containers.ts';
import { isGone } from '../facts/merge-pod.ts';
import { runnerOf } from '../runners/all.ts';
import type { Runner } from '../runners/runner.ts';
import type { JudgeRules } from '../settings/types.ts';
import type { NodeFacts, PodFacts } from '../snapshots/facts.ts';
import { asSeenAt, conditionOf, isTerminal } from '../snapshots/snapshot.ts';
import type { Condition, Container, Exit, KubeEvent, PodSnapshot } from '../snapshots/types.ts';
import { compareVersions } from '../snapshots/version.ts';
import { lastEvent, type NodeHealth, nodeHealth } from './node-health.ts';

/** The pod's work is over for good. With no container, only the phase says so. */
export interface End {
  container?: Container;
  exit?: Exit;
}

/** The evidence on one pod, laid out once for every rule to read. */
export interface Evidence extends MainContainer {
  facts: PodFacts;
  nodeFacts: NodeFacts | undefined;
  rules: JudgeRules;
  now: number;
  pod: PodSnapshot;
  /** The tool whose pod it is. */
  runner: Runner | undefined;
  nodeName: string | undefined;
  node: NodeHealth;
  ready: Condition | undefined;
  /** Disruption conditions that were set and not withdrawn, oldest first. */
  disruptions: Condition[];
  end: End | undefined;
  goneAt: number | undefined;
}

export const UNSEEN: PodSnapshot = {
  labels: {},
  finalizers: [],
  gates: [],
  restartPolicy: 'Never',
  graceMs: 0,
  conditions: [],
  containers: [],
};

export const nodeNameIn = (facts: PodFacts): string | undefined =>
  facts.newest?.pod.node ??
  (isGone(facts) ? lastEvent(facts.events, ({ node }) => node !== undefined)?.node : undefined);

export function collectEvidence(
  facts: PodFacts,
  nodeFacts: NodeFacts | undefined,
  rules: JudgeRules,
  now: number,
): Evidence {
  const pod = facts.newest ? asSeenAt(facts.newest.pod, facts.newest.at) : UNSEEN;
  const { undisturbed, disruptions } = facts.memory;
  const mains = mainContainer(pod, rules.containers);
  return {
    facts,
    nodeFacts,
    rules,
    now,
    pod,
    runner: runnerOf(pod.labels, rules.preset),
    main: mains.main,
    guessed: mains.guessed,
    candidates: mains.candidates,
    nodeName: nodeNameIn(facts),
    node: nodeHealth(nodeFacts, pod, facts.events),
    ready: conditionOf(pod, 'Ready'),
    disruptions: disruptions.filter(
      (disruption) => !undisturbed || compareVersions(disruption, undisturbed) > 0,
    ),
    end: endOf(facts, pod, mains),
    goneAt: isGone(facts) ? facts.tombstone?.at : undefined,
  };
}

/** The phase lags the containers by seconds, and with a live sidecar for ever, so they are asked first. */
function endOf(
  facts: PodFacts,
  pod: PodSnapshot,
  { main, guessed, candidates }: MainContainer,
): End | undefined {
  const terminal = isTerminal(pod);
  const isFinal = (container: Container) =>
    container.exit !== undefined &&
    (terminal || pod.deletion !== undefined || !wouldRestart(pod, container, container.exit));
  const endedBy = (container: Container): End => ({
    container,
    exit:
      container.exit?.reason === 'ContainerStatusUnknown'
        ? (facts.memory.runs.find(
            (run) => run.container === container.name && run.number === container.restarts,
          ) ?? container.exit)
        : container.exit,
  });

  // An init container that was OOM-killed with exit 0 may yet be let through, so only the phase makes that final.
  const init = pod.containers.find(
    (each) => each.role === 'init' && isFinal(each) && hasFailed(each) && (terminal || each.exit?.code !== 0),
  );
  if (init && !main?.running && !main?.exit?.finishedAt) return endedBy(init);
  // Whichever container fails for good, the pod cannot succeed. One that ends well may only have been a helper.
  const decisive = candidates.find((each) => isFinal(each) && (!guessed || hasFailed(each)));
  if (decisive) return endedBy(decisive);
  if (!terminal) return undefined;

  const ended = pod.containers.filter(({ role, exit }) => role === 'app' && exit);
  const last = ended.toSorted((a, b) => (a.exit?.finishedAt ?? 0) - (b.exit?.finishedAt ?? 0)).at(-1);
  const culprit = ended.find(hasFailed) ?? (pod.phase === 'Succeeded' ? last : undefined);
  return culprit ? endedBy(culprit) : {};
}

export const hasEndedWell = ({ end, pod }: Evidence): boolean =>
  end?.exit ? endedWell(end.exit) : pod.phase === 'Succeeded';

export const eventOf = ({ facts }: Evidence, reason: string, message?: RegExp): KubeEvent | undefined =>
  lastEvent(facts.events, (event) => event.reason === reason && (!message || message.test(event.message)));

/** An Event that names no container may be about any. */
export const eventsOn = ({ facts }: Evidence, container: Container): KubeEvent[] =>
  facts.events.filter((event) => (event.container ?? container.name) === container.name);

/** A snapshot showed the end before any delete or disruption had touched the pod. */
export function wasSeenEndingAlone({ facts, end, pod }: Evidence): boolean {
  const { terminal, ended = [] } = facts.memory.undisturbed ?? {};
  const { container, exit } = end ?? {};
  return (
    terminal === true ||
    (!!container && !!exit && ended.includes(container.name) && !wouldRestart(pod, container, exit))
  );
}

/** It is gone, and nobody saw it go. */
export const wasOnlyFoundMissing = ({ facts, goneAt }: Evidence): boolean =>
  goneAt !== undefined && !facts.memory.deletion && !facts.tombstone?.witnessed;

/** Its tool had finished with the job by then, so whatever stopped the pod was clean-up. */
export function wasFinishedBy({ pod, runner }: Pick<Evidence, 'pod' | 'runner'>, moment: number): boolean {
  const exit = pod.containers.find(({ name }) => name === runner?.endsWith)?.exit;
  return exit?.code === 0 && (exit.finishedAt ?? Infinity) < moment;
}
