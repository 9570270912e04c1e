import { conditionOf } from '../../snapshots/snapshot.ts';
import type { KubeEvent } from '../../snapshots/types.ts';
import type { Evidence } from '../evidence.ts';
import { read } from '../messages/reading.ts';
import { DEVICES, SANDBOX } from '../messages/runtime.ts';
import { MISSING, VOLUMES } from '../messages/volumes.ts';
import {
  advise,
  describeNode,
  describePod,
  type Finding,
  fromEvent,
  type Rule,
  sentence,
} from './finding.ts';
import { runtimeError } from './start-failure.ts';

/** What goes wrong between a pod's arrival on a node and its first container. Only Events tell of it. */

type Explain = (evidence: Evidence, event: KubeEvent) => Omit<Finding, 'at'>;

const volumeIn = ({ message }: KubeEvent) => message.match(/for volume "([^"]+)"/)?.[1];

const volumeFailure: Explain = (evidence, event) => {
  const { message } = event;
  const volume = volumeIn(event);
  const missing = MISSING.test(message);
  return {
    kind: 'volume',
    clears: missing ? 'seldom' : undefined,
    summary: sentence(
      `${volume ? `Volume ${volume}` : 'A volume'} cannot be ${event.reason === 'FailedAttachVolume' ? 'attached' : 'mounted'}`,
      message.replace(/^\S+ failed for volume "[^"]+" ?: /, '').replace(/ for volume "[^"]+" /, ': '),
    ),
    hint: missing
      ? `Create it in namespace ${evidence.facts.namespace}; the pod then starts by itself.`
      : (read(VOLUMES, message)?.hint ??
        `Check the volume, its claim and its driver: ${describePod(evidence)}`),
  };
};

const deviceFailure: Explain = (evidence, { message }) => ({
  kind: 'start-error',
  summary: sentence(
    'Its devices cannot be prepared',
    message.replace(/^Failed to prepare dynamic resources: /, ''),
  ),
  ...advise(evidence, read(DEVICES, message)),
});

const networkFailure: Explain = (evidence, { message }) => ({
  kind: 'network',
  summary: sentence("Its node's network is not ready", message.replace(/^network is not ready: /, '')),
  hint: `Check the network plugin on the node. See: ${describeNode(evidence)}`,
});

const sandboxFailure: Explain = (evidence, { message }) => ({
  kind: 'start-error',
  summary: sentence('Its sandbox cannot be created', runtimeError(message)),
  hint: `If other pods start on its node, check its runtimeClassName and securityContext. Otherwise see: ${describeNode(evidence)}`,
  ...advise(evidence, read(SANDBOX, message)),
});

/** In the kubelet's order. Events stay after recovery, so only the step that was last heard of counts. */
const STEPS: { reasons: RegExp; explain?: Explain }[] = [
  { reasons: /^NetworkNotReady$/, explain: networkFailure },
  { reasons: /^FailedCreatePodContainer$/, explain: sandboxFailure },
  { reasons: /^Failed(Mount|MapVolume|AttachVolume)$/, explain: volumeFailure },
  { reasons: /^FailedPrepareDynamicResources$/, explain: deviceFailure },
  { reasons: /^FailedCreatePodSandBox$/, explain: sandboxFailure },
  { reasons: /^(Pulling|Pulled|Started)$/ },
];

const stepOf = ({ reason }: KubeEvent) => STEPS.findIndex(({ reasons }) => reasons.test(reason));

/** What follows from an earlier failure says least, and a timeout says little. */
function weightOf({ message }: KubeEvent): number {
  if (
    /^Unable to (attach or )?mount|is reserved|operation .{0,200}already (exists|in progress)/.test(message)
  )
    return 0;
  return /timed out waiting|deadline ?exceeded|context canceled|within the allot|attach timeout/i.test(
    message,
  )
    ? 1
    : 2;
}

/** A volume's failures are over once it is attached, and the kubelet's own timeouts with them. */
const isOvercome = (event: KubeEvent, events: KubeEvent[]) =>
  events.some(
    (later) =>
      later.reason === 'SuccessfulAttachVolume' &&
      later.at >= event.at &&
      /Mount|Volume/.test(event.reason) &&
      (volumeIn(event) ?? volumeIn(later)) === volumeIn(later),
  );

export const setupFailing: Rule = (evidence) => {
  const { pod, facts } = evidence;
  const anyRan = pod.containers.some(({ running, exit }) => running || exit);
  if (anyRan || conditionOf(pod, 'PodReadyToStartContainers')?.holds) return undefined;
  // A sandbox is tried only once the volumes are mounted, so a bare timeout after that is not what held the pod.
  const hasMounted = facts.events.some(({ reason }) => reason === 'FailedCreatePodSandBox');
  const heard = facts.events
    .filter((event) => stepOf(event) >= 0 && !(hasMounted && event.message.startsWith('Unable to')))
    .sort((a, b) => b.at - a.at || stepOf(b) - stepOf(a));
  const [last] = heard;
  if (!last) return undefined;

  const open = heard.filter((event) => stepOf(event) === stepOf(last) && !isOvercome(event, facts.events));
  // One volume's failure does not explain another's.
  const volume = open.map(volumeIn).find(Boolean);
  const [cause] = open
    .filter((event) => (volumeIn(event) ?? volume) === volume)
    .sort((a, b) => weightOf(b) - weightOf(a));
  const explain = STEPS[stepOf(last)]?.explain;
  return cause && explain && { ...fromEvent(cause), ...explain(evidence, cause) };
};
