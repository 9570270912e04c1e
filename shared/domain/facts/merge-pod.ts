import { compareText } from '../../lib/text.ts';
import { earliest } from '../../lib/time.ts';
import type { Memory, PodFacts, Run, Tombstone } from '../snapshots/facts.ts';
import {
  conditionOf,
  isBlocked,
  isDisruption,
  isDisturbed,
  isReadyButForFinished,
  isTerminal,
  lastRunNumber,
  progressOf,
} from '../snapshots/snapshot.ts';
import type {
  Container,
  Deletion,
  KubeEvent,
  PodObservation,
  PodRef,
  PodSnapshot,
  Stamp,
} from '../snapshots/types.ts';
import { bestOf, compareStamps, compareVersions, newer } from '../snapshots/version.ts';
import type { PodSnapshotObservation } from './observe.ts';
import { isRoutine, tellsOfEnding } from './project-event.ts';

const MAX_EVENTS = 24;
const MAX_DISRUPTIONS = 4;
const MAX_RUNS = 12;

const noMemory = (): Memory => ({ disruptions: [], runs: [] });

export const noFacts = ({ uid, namespace, name }: PodRef): PodFacts => ({
  uid,
  namespace,
  name,
  memory: noMemory(),
  events: [],
});

/** A UID never comes back, unless etcd was restored, which starts a new epoch. */
export const isGone = ({ tombstone, newest }: PodFacts): boolean =>
  tombstone !== undefined && tombstone.epoch >= (newest?.epoch ?? 0);

/** Commutative and idempotent: any order and repetition of the same observations gives the same facts. */
export function mergePod(facts: PodFacts, observation: PodObservation): PodFacts {
  const { stamp } = observation;
  if (observation.type === 'pod-event')
    return { ...facts, events: mergeEvents(facts.events, observation.event) };
  if (observation.type === 'pod-missing') return markGone(facts, stamp, false);

  const { pod, digest } = observation;
  const epoch = facts.newest?.epoch ?? stamp.epoch;
  const buried = observation.deleted ? markGone(facts, stamp, true) : facts;
  if (stamp.epoch < epoch) return buried;
  return {
    ...buried,
    newest:
      facts.newest && compareStamps(facts.newest, stamp) >= 0 ? facts.newest : { ...stamp, pod, digest },
    // What was seen before a restore has been undone.
    memory: remember(stamp.epoch > epoch ? noMemory() : facts.memory, pod, stamp),
  };
}

function markGone(facts: PodFacts, { epoch, at }: Stamp, witnessed: boolean): PodFacts {
  const old = facts.tombstone;
  if (old && old.epoch > epoch) return facts;
  const tombstone: Tombstone =
    old?.epoch === epoch
      ? { epoch, at: Math.min(old.at, at), witnessed: old.witnessed || witnessed }
      : { epoch, at, witnessed };
  return { ...facts, tombstone };
}

const byContent = (a: unknown, b: unknown) => compareText(JSON.stringify(a), JSON.stringify(b));

const worthOf = (event: KubeEvent) => Number(tellsOfEnding(event)) - Number(isRoutine(event));

/** Noise, however recent, never pushes out the Event that names the cause. */
export const mergeEvents = (events: KubeEvent[], event: KubeEvent): KubeEvent[] =>
  bestOf(
    [...events, event],
    MAX_EVENTS,
    ({ id }) => id,
    (a, b) => worthOf(a) - worthOf(b) || a.at - b.at || byContent(a, b),
  );

/** A container that ends for good makes the pod unready, which says nothing of how far it had come. */
const hasRunItsCourse = (pod: PodSnapshot) =>
  pod.containers.some(
    ({ role, exit }) =>
      role === 'app' &&
      exit &&
      (pod.restartPolicy === 'Never' || (pod.restartPolicy === 'OnFailure' && exit.code === 0)),
  ) && conditionOf(pod, 'Ready')?.holds !== true;

function remember(memory: Memory, pod: PodSnapshot, { epoch, rv, at }: Stamp): Memory {
  const ended = pod.containers.filter(({ exit }) => exit).map(({ name }) => name);
  const progress = pod.deletion || hasRunItsCourse(pod) ? undefined : progressOf(pod);
  const pullError = pod.containers.find(({ waiting }) => waiting?.reason === 'ErrImagePull')?.waiting
    ?.message;
  const disruptions = pod.conditions.filter(isDisruption).map((condition) => ({ ...condition, epoch, rv }));
  const gated = pod.gates.length > 0;
  const starts = [...(memory.starts ?? []), ...startsOf(pod)];
  return {
    deletion: mergeDeletions(memory.deletion, pod.deletion),
    firstDeleted: [
      memory.firstDeleted,
      pod.deletion && { epoch, rv, foreground: pod.finalizers.includes('foregroundDeletion') },
    ]
      .filter((each) => each !== undefined)
      .sort((a, b) => compareVersions(a, b) || byContent(a, b))[0],
    undisturbed: newer(
      memory.undisturbed,
      isDisturbed(pod)
        ? undefined
        : { epoch, rv, terminal: isTerminal(pod), ended, blocked: pod.containers.find(isBlocked) },
    ),
    disruptions: bestOf(
      [...memory.disruptions, ...disruptions],
      MAX_DISRUPTIONS,
      ({ type, reason }) => `${type} ${reason}`,
      (a, b) => compareVersions(a, b) || byContent(a, b),
    ),
    progress: newer(memory.progress, progress === undefined ? undefined : { epoch, rv, text: progress }),
    pullError: newer(memory.pullError, pullError === undefined ? undefined : { epoch, rv, text: pullError }),
    runs: latestRuns([...memory.runs, ...pod.containers.flatMap(runsOf)]),
    starts: starts.length > 0 ? latestRuns(starts) : undefined,
    wasReady: memory.wasReady || conditionOf(pod, 'Ready')?.holds || isReadyButForFinished(pod) || undefined,
    wasGated: memory.wasGated || gated || undefined,
    ungatedSeenAt: earliest(memory.ungatedSeenAt, gated ? undefined : at),
    endSeenAt: earliest(
      memory.endSeenAt,
      isTerminal(pod) || pod.containers.some(({ role, exit }) => role === 'app' && exit) ? at : undefined,
    ),
  };
}

/** The kubelet rewrites both fields at the end of every delete, so the earliest of each is the true one. */
const mergeDeletions = (a: Deletion | undefined, b: Deletion | undefined): Deletion | undefined =>
  a && b
    ? { requestedAt: Math.min(a.requestedAt, b.requestedAt), deadline: Math.min(a.deadline, b.deadline) }
    : (a ?? b);

const latestRuns = (runs: Run[]) =>
  bestOf(
    runs,
    MAX_RUNS,
    ({ container, number }) => `${container} ${number}`,
    (a, b) => a.number - b.number || byContent(a, b),
  );

const startsOf = ({ containers }: PodSnapshot): Run[] =>
  containers.some(({ restartRules }) => restartRules?.some(({ restartsAll }) => restartsAll))
    ? containers.flatMap(({ name, restarts, running }) =>
        running?.since ? { container: name, number: restarts, startedAt: running.since } : [],
      )
    : [];

function runsOf(container: Container): Run[] {
  const { name, restarts, exit, lastExit } = container;
  const runs = [
    exit && { container: name, number: restarts, ...exit },
    lastExit && { container: name, number: lastRunNumber({ ...container, exit: undefined }), ...lastExit },
  ];
  // The kubelet invents ContainerStatusUnknown, and it must not replace a real exit.
  return runs.filter((run): run is Run => run !== undefined && run.reason !== 'ContainerStatusUnknown');
}

/** The facts with a live read on top. Whatever the versions say, what was just read is the truth. */
export function withLiveRead(facts: PodFacts, snapshot: PodSnapshotObservation): PodFacts {
  const { stamp, pod, digest } = snapshot;
  const known = digest === facts.newest?.digest ? facts.newest : undefined;
  const merged = known ? facts : mergePod(facts, snapshot);
  return { ...merged, newest: { ...stamp, at: known?.at ?? stamp.at, pod, digest }, tombstone: undefined };
}

/** The facts of a pod that podvigil itself deleted at this time. */
export function withDeletion(facts: PodFacts, requestedAt: number): PodFacts {
  const deletion = facts.memory.deletion ?? {
    requestedAt,
    deadline: requestedAt + (facts.newest?.pod.graceMs ?? 0),
  };
  return { ...facts, memory: { ...facts.memory, deletion } };
}
