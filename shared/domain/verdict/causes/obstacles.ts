import { earliest } from '../../../lib/time.ts';
import { conditionOf } from '../../snapshots/snapshot.ts';
import type { Container } from '../../snapshots/types.ts';
import { type Evidence, eventOf, eventsOn } from '../evidence.ts';
import { MISSING } from '../messages/volumes.ts';
import { explainExit } from './exits.ts';
import { describePod, type Finding, type Rule, sentence } from './finding.ts';
import { startFailure } from './start-failure.ts';

/** What keeps a pod from starting. */

export const waitingFor = ({ pod }: Evidence, reason: RegExp): Container | undefined =>
  pod.containers.find(({ waiting }) => reason.test(waiting?.reason ?? ''));

/** The kubelet's Failed Events date an obstacle, and hold the detail that a back-off message drops. Latest first. */
export function failures(evidence: Evidence, container: Container, message: RegExp) {
  const events = eventsOn(evidence, container).filter(
    (event) => event.reason === 'Failed' && message.test(event.message),
  );
  return {
    at: earliest(...events.map(({ firstAt }) => firstAt)) ?? container.lastExit?.finishedAt,
    events: events.toSorted((a, b) => b.at - a.at),
  };
}

export const gated: Rule = ({ pod, facts }) =>
  pod.gates.length > 0 ||
  (!pod.node && !facts.memory.wasGated && conditionOf(pod, 'PodScheduled')?.reason === 'SchedulingGated')
    ? {
        kind: 'gated',
        reason: 'SchedulingGated',
        summary: sentence('Waiting behind a scheduling gate', pod.gates.join(', ')),
        hint: pod.gates.some((gate) => gate.startsWith('kueue.'))
          ? `It is queued for quota: kubectl -n ${facts.namespace} get workloads`
          : 'The controller that set the gate has to lift it.',
      }
    : undefined;

export const configMissing: Rule = (evidence) => {
  const container = waitingFor(evidence, /^CreateContainerConfigError$/);
  if (!container?.waiting) return undefined;
  const { reason, message } = container.waiting;
  const { at } = failures(evidence, container, /^Error: (?!ErrImage|ImagePull)/);
  return { ...configFailure(evidence, container.name, message), reason, at };
};

export function configFailure(evidence: Evidence, container: string | undefined, message?: string): Finding {
  return {
    kind: 'config-error',
    message,
    container,
    clears: /failed to sync \w+ cache|timed out|deadline exceeded/.test(message ?? '') ? undefined : 'seldom',
    summary: sentence(
      `${container ? `Container ${container}` : 'A container'} cannot be configured`,
      message,
    ),
    hint: MISSING.test(message ?? '')
      ? `Create it in namespace ${evidence.facts.namespace}; the pod then starts by itself.`
      : 'Fix the env or the securityContext of the container.',
  };
}

export const cannotCreate: Rule = (evidence) => {
  const container = waitingFor(
    evidence,
    /^(CreateContainerError|RunContainerError|(PreCreate|PreStart|PostStart)HookError)$/,
  );
  if (!container?.waiting) return undefined;
  const { reason, message } = container.waiting;
  const clears = /no such file|not found|no command specified|permission denied/.test(message ?? '')
    ? 'seldom'
    : undefined;
  return {
    ...startFailure(evidence, container, message),
    reason,
    message,
    container: container.name,
    at: failures(evidence, container, /^Error: (?!ErrImage|ImagePull)/).at,
    clears,
  };
};

/** An init container that is being retried, or one whose OOM kill with exit 0 leaves the pod Pending. */
export const initFailing: Rule = (evidence) => {
  const { pod } = evidence;
  if (conditionOf(pod, 'Initialized')?.holds) return undefined;
  const started = pod.containers.filter(({ running, exit, lastExit }) => running || exit || lastExit);
  const container = started.at(-1);
  // A sidecar that is ready again is in nobody's way.
  const isPast =
    container?.role === 'app' || (container?.running && container.ready && container.role === 'sidecar');
  const exit = isPast ? undefined : (container?.exit ?? container?.lastExit);
  const finding = container && exit && explainExit(evidence, container, exit);
  if (!finding || finding.kind === 'completed') return undefined;
  return { ...finding, clears: container.exit?.code === 0 ? 'seldom' : undefined };
};

export const probeFailing: Rule = (evidence): Finding | undefined => {
  const event = eventOf(evidence, 'Unhealthy', /^(Readiness|Startup) probe/);
  const probed = evidence.pod.containers.find(({ name }) => name === event?.container) ?? evidence.main;
  // Failures stay on record after the probe has passed, or the container has been replaced.
  if (!event || !probed?.running || probed.ready || event.at < (probed.running.since ?? 0)) return undefined;
  return {
    kind: 'probe-failed',
    reason: event.reason,
    message: event.message,
    container: event.container,
    summary: sentence('Not ready', event.message),
    hint: `Check the probe against what the container serves: ${describePod(evidence)}`,
  };
};
