import { earliest } from '../../../lib/time.ts';
import { conditionOf } from '../../facts/snapshot.ts';
import type { Container, KubeEvent } from '../../facts/types.ts';
import { type Evidence, eventOf, eventsOn } from '../evidence.ts';
import { lastEvent } from '../node-health.ts';
import { explainExit, startFailure } from './exits.ts';
import { describeNode, describePod, type Finding, type Rule, sentence } from './finding.ts';

/** What keeps a pod from starting. */

const MISSING =
  /\b(secret|configmap)s? \\?"[^"]+" not found|couldn't find key|non-existent (secret|config) key/i;
const UNOBTAINABLE =
  /not ?found|manifest unknown|does not exist|denied|unauthorized|forbidden|authorization failed|no match for platform|no matching manifest|\b40[134] [A-Z]/i;
const THROTTLED = /QPS exceeded|too ?many ?requests|rate limit|\b(429|50\d) [A-Z]/i;

const waitingFor = ({ pod }: Evidence, reason: RegExp): Container | undefined =>
  pod.containers.find(({ waiting }) => reason.test(waiting?.reason ?? ''));

/** The kubelet's Failed Events date an obstacle, and hold the detail that a back-off message drops. */
function failures(evidence: Evidence, container: Container, message: RegExp) {
  const events = eventsOn(evidence, container).filter(
    (event) => event.reason === 'Failed' && message.test(event.message),
  );
  return {
    at: earliest(...events.map(({ firstAt }) => firstAt)) ?? container.lastExit?.finishedAt,
    latest: lastEvent(events, () => true),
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

export const unschedulable: Rule = (evidence) => {
  const condition = conditionOf(evidence.pod, 'PodScheduled');
  if (evidence.pod.node || !condition || condition.holds || condition.reason === 'SchedulingGated')
    return undefined;
  return {
    kind: 'unschedulable',
    reason: condition.reason,
    message: condition.message,
    summary: sentence(
      'No node can take it',
      condition.message?.replace(/[.,]? (no new claims to deallocate|preemption:).*/s, ''),
    ),
    hint: 'Lower its requests, loosen its node selector, affinity or tolerations, or add a node that fits.',
  };
};

export const imageUnavailable: Rule = (evidence) => {
  const container = waitingFor(
    evidence,
    /^(InvalidImageName|ErrImageNeverPull|ErrImagePull|ImagePullBackOff|ImageInspectError|RegistryUnavailable|SignatureValidationFailed)$/,
  );
  if (!container?.waiting) return undefined;
  const { reason } = container.waiting;
  const { at, latest } = failures(evidence, container, /^Failed to pull/);
  const saysNothing = /^(Back-off pulling image "[^"]*")?$/.test(container.waiting.message ?? '');
  const earlier = saysNothing ? (latest?.message ?? evidence.facts.memory.pullError?.text) : undefined;
  const message = earlier ?? container.waiting.message;
  const finding = { kind: 'image-pull', reason, message, container: container.name, at } as const;
  const image = container.image ? `image ${container.image}` : 'its image';
  if (reason === 'InvalidImageName')
    return {
      ...finding,
      clears: 'never',
      summary: `The name of ${image} is not valid.`,
      hint: 'Fix the image name; look for capitals, or a variable that was not filled in.',
    };
  if (reason === 'ErrImageNeverPull')
    return {
      ...finding,
      clears: 'never',
      summary: `The node does not have ${image}, and may not pull it.`,
      hint: 'Load the image onto the node, or change imagePullPolicy from Never.',
    };

  // The image's own name must not be mistaken for the registry's answer.
  const answer = (message ?? '').replaceAll(container.image ?? '\n', '');
  const throttled = THROTTLED.test(answer);
  const unobtainable = !throttled && UNOBTAINABLE.test(answer);
  return {
    ...finding,
    clears: unobtainable ? 'seldom' : undefined,
    summary: sentence(`Cannot pull ${image}`, message && registryAnswer(message, container.image)),
    hint: pullHint(evidence, throttled, unobtainable),
  };
};

/** The end of the runtime's chain of errors, which repeats the image's name at each link. */
const registryAnswer = (message: string, image = '') =>
  message
    .replace(/^.*(failed to resolve reference "[^"]*"|code = \w+ desc =):? /s, '')
    .replace(/^\S+: (?=not found$)/, '')
    .replace(`Back-off pulling image "${image}"`, 'the kubelet is backing off');

function pullHint(evidence: Evidence, throttled: boolean, unobtainable: boolean): string {
  if (throttled)
    return 'Pulls are being turned away for now, and the kubelet will try again. If this is common, use a registry mirror.';
  if (unobtainable) return 'Check the name and tag, and that imagePullSecrets gives access to the registry.';
  return `Check the name, and that the node can reach the registry: ${describePod(evidence)}`;
}

export const configMissing: Rule = (evidence) => {
  const container = waitingFor(evidence, /^CreateContainerConfigError$/);
  if (!container?.waiting) return undefined;
  const { reason, message } = container.waiting;
  return {
    kind: 'config-error',
    reason,
    message,
    container: container.name,
    at: failures(evidence, container, /^Error: (?!ErrImage|ImagePull)/).at,
    clears: /failed to sync \w+ cache|timed out|deadline exceeded/.test(message ?? '') ? undefined : 'seldom',
    summary: sentence(`Container ${container.name} cannot be configured`, message),
    hint: MISSING.test(message ?? '')
      ? `Create it in namespace ${evidence.facts.namespace}; the pod then starts by itself.`
      : 'Fix the env or the securityContext of the container.',
  };
};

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
    ...startFailure(container, message),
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
  const exit = container?.role === 'app' ? undefined : (container?.exit ?? container?.lastExit);
  const finding = container && exit && explainExit(evidence, container, exit);
  if (!finding || finding.kind === 'completed') return undefined;
  return { ...finding, clears: container.exit?.code === 0 ? 'seldom' : undefined };
};

/** Mounts come first, then the sandbox, then the pull. Events stay after recovery, so a later step clears them. */
function setupFailure({ pod, facts }: Evidence, reasons: RegExp): KubeEvent | undefined {
  const anyRan = pod.containers.some(({ running, exit }) => running || exit);
  if (anyRan || conditionOf(pod, 'PodReadyToStartContainers')?.holds) return undefined;
  const steps = facts.events.filter(({ reason }) =>
    /^(Failed(Mount|MapVolume|AttachVolume|CreatePodSandBox)|NetworkNotReady|Pulling)$/.test(reason),
  );
  const last = lastEvent(steps, () => true);
  if (!last || !reasons.test(last.reason)) return undefined;
  // The kubelet's periodic "timed out waiting" says less than the failure behind it.
  return (
    lastEvent(
      steps,
      ({ reason, message }) => reasons.test(reason) && !/^Unable to attach or mount/.test(message),
    ) ?? last
  );
}

const fromEvent = ({ reason, message, firstAt }: KubeEvent) => ({ reason, message, at: firstAt });

export const volumeUnavailable: Rule = (evidence) => {
  const event = setupFailure(evidence, /Mount|Volume/);
  if (!event) return undefined;
  const missing = MISSING.test(event.message);
  const [, volume, detail] = event.message.match(/^\S+ failed for volume "([^"]+)" ?: (.+)/s) ?? [];
  return {
    kind: 'volume',
    ...fromEvent(event),
    clears: missing ? 'seldom' : undefined,
    summary: sentence(
      `${volume ? `Volume ${volume}` : 'A volume'} cannot be mounted`,
      detail ?? event.message,
    ),
    hint: missing
      ? `Create it in namespace ${evidence.facts.namespace}; the pod then starts by itself.`
      : `Check the volume, its claim and its driver: ${describePod(evidence)}`,
  };
};

export const sandboxUnavailable: Rule = (evidence) => {
  const event = setupFailure(evidence, /SandBox|Network/);
  if (!event) return undefined;
  const noRuntime = /no runtime for|RuntimeHandler/.test(event.message);
  return {
    kind: noRuntime ? 'config-error' : 'network',
    ...fromEvent(event),
    summary: sentence('Its sandbox cannot be created', event.message.replace(/^.*desc = /s, '')),
    hint: noRuntime
      ? 'Install the handler of its RuntimeClass on the node, or change runtimeClassName.'
      : `Check the network plugin on the node, and its free addresses: ${describeNode(evidence)}`,
  };
};

/** The Event of a pull that has begun and not ended. */
function unfinishedPull(evidence: Evidence): KubeEvent | undefined {
  const pulling = eventOf(evidence, 'Pulling');
  const container = evidence.pod.containers.find(({ name }) => name === pulling?.container) ?? evidence.main;
  if (!pulling || container?.running || container?.exit?.startedAt) return undefined;
  const pulled = evidence.facts.events.some(
    (event) => event.reason === 'Pulled' && event.container === pulling.container && event.at >= pulling.at,
  );
  return pulled ? undefined : pulling;
}

export const isPulling = (evidence: Evidence): boolean =>
  /^(ErrImagePull|ImagePullBackOff)/.test(evidence.facts.memory.progress?.text ?? '') ||
  unfinishedPull(evidence) !== undefined;

/** Neither a slow pull nor an early readiness failure is in the way until it has gone on too long. */
export const slowPull: Rule = (evidence) => {
  const event = unfinishedPull(evidence);
  return event
    ? {
        kind: 'image-pull',
        ...fromEvent(event),
        container: event.container,
        summary: sentence('Its image has not arrived', event.message),
        hint: "Pre-pull or shrink the image, or raise the pool's startTimeout.",
      }
    : undefined;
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
