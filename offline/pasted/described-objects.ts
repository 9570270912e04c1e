import type { Json } from '../../shared/lib/json.ts';
import { iso } from '../../shared/lib/time.ts';
import { InputError, SAVE_AGAIN } from '../limits.ts';
import { dateEvents, printedAt } from './date-events.ts';
import { podOf } from './described-pod.ts';
import { eventOf, kindNamed } from './glimpses.ts';
import type { Described } from './parse-describe.ts';
import type { Named } from './parse-lines.ts';
import type { PastedText } from './reading.ts';

const POD_EVENT =
  /^(Scheduled|FailedScheduling|Pull(ing|ed)|BackOff|Unhealthy|Killing|Evicted|Preempted|Failed(Mount|AttachVolume|CreatePodSandBox)?)$/;

export const hasOnlyEvents = ({ kind, fields, containers, events }: Described): boolean =>
  !kind && fields.size === 0 && containers.length === 0 && events.length > 0;

const saw = ({ events }: Described, pattern: RegExp) => events.some(({ reason }) => pattern.test(reason));
const SAYS_WHY = /^(Preempt|Evict|Stopped|TaintManager|ScaleDown|Disrupted|Unhealthy|FailedPostStart)/;
const isUnexplained = (described: Described) => !described.fields.get('Reason') && !saw(described, SAYS_WHY);

/** Where the text lacks something that could change the verdict. */
const GAPS: [(described: Described) => boolean, string][] = [
  [
    ({ isWhole, events }) => !isWhole && events.length === 0,
    'without its Events, so the cause may be missing.',
  ],
  [
    ({ conditions, events }) => conditions.get('PodScheduled') === 'False' && events.length === 0,
    `that has no node, but kubectl describe does not show scheduling gates. ${SAVE_AGAIN}`,
  ],
  [
    (each) => each.conditions.get('DisruptionTarget') === 'True' && isUnexplained(each),
    `that was disrupted, but kubectl describe does not show by what. ${SAVE_AGAIN}`,
  ],
  [
    (each) =>
      /^(Failed|Succeeded)/.test(each.fields.get('Status') ?? '') &&
      saw(each, /^Killing$/) &&
      isUnexplained(each),
    `that the kubelet stopped, but kubectl describe does not show whether an ended pod was deleted. ${SAVE_AGAIN}`,
  ],
];

function check(described: Described): void {
  const { kind, line, fields, containers, conditions, events } = described;
  if (kind === 'node')
    throw new InputError(
      `has the output of kubectl describe node at line ${line}. In its place, run: kubectl get node NAME -o json`,
    );
  if (kind !== 'pod' && !(kind === undefined && saw(described, POD_EVENT)))
    throw new InputError(
      `has output of kubectl describe at line ${line} that is cut off or not a pod's. Use kubectl describe pod, or kubectl get -o json for other kinds.`,
    );
  const status = fields.get('Status');
  const hasState =
    /^(Failed|Succeeded|Terminating|Unknown)/.test(status ?? '') ||
    conditions.size > 0 ||
    containers.some((each) => each.fields.has('Ready') || (each.state ?? each.lastState)?.reason);
  // Events can tell what holds a pod back, but not whether one that runs is ready.
  const hasRun = status ? status === 'Running' : saw(described, /^(Started|Unhealthy|BackOff|Killing)$/);
  if (!hasState && (hasRun || (events.length === 0 && !described.isWhole)))
    throw new InputError(
      `is cut off: the pod described at line ${line} lacks the state of its containers. Paste all of it. ${SAVE_AGAIN}`,
    );
}

/** An excerpt may have lost the name, which the scheduler's Event, the command or an earlier row repeats. */
function refOf({ fields, events, asked }: Described, reading: PastedText, only: Named | undefined) {
  const assigned = events.find(({ reason }) => reason === 'Scheduled')?.message ?? '';
  const [, inNamespace, named] = /^Successfully assigned (?:([\w-]+)\/)?(\S+) to/.exec(assigned) ?? [];
  const name = fields.get('Name') || named || asked?.name || only?.name || reading.newName();
  const namespace = fields.get('Namespace') || inNamespace || asked?.namespace;
  return { namespace: namespace ?? (name === only?.name ? only.namespace : undefined), name };
}

/** The Events of an owner, if that is whose they are. Its pods' names begin with its own. */
function ownerBehind({ kind, fields, events, asked }: Described): (Named & { kind: string }) | undefined {
  const [written] = events.flatMap(({ component = '', reason }) =>
    /^(BackoffLimitExceeded|Pod(Failed|Stuck|Lost|Gone))$/.test(reason)
      ? 'Job'
      : (kindNamed(component.replace(/-controller$/, '')) ?? []),
  );
  if (kind === 'pod' || !written || /^(Pod|Node)$/.test(written)) return undefined;
  const [pod] = events.flatMap(
    ({ message }) => /^(?:\w+ pod:|Pod) (\S+)-\w+(?::|$)/.exec(message)?.[1] ?? [],
  );
  const name = fields.get('Name') || asked?.name || pod || 'unnamed';
  return { kind: written, namespace: fields.get('Namespace') || asked?.namespace, name };
}

/** A described pod and its Events, as the lines of a recording made when kubectl printed them. */
export function recordingOf(described: Described, reading: PastedText): Json[] {
  const { line, containers } = described;
  const { glimpses } = reading;
  const only = glimpses.onlyPod();
  const owner = ownerBehind(described);
  if (owner || (hasOnlyEvents(described) && saw(described, POD_EVENT))) {
    glimpses.addEvents(
      owner?.kind ?? 'Pod',
      owner ?? refOf(described, reading, only),
      described.events,
      line,
    );
    return [];
  }
  check(described);
  const now = reading.now ?? Math.min(printedAt(described) ?? Infinity, reading.present);
  reading.printedAt = now;
  const events = dateEvents(described, now);
  const { namespace = 'default', name } = refOf(described, reading, only?.isShown ? undefined : only);
  const ref = { namespace, name, uid: `${namespace}/${name}` };
  // Most versions of kubectl do not print which container an Event is about, but its message may name the image.
  const byImage = new Map<unknown, string>();
  for (const { name, fields } of containers)
    byImage.set(fields.get('Image'), byImage.has(fields.get('Image')) ? '' : `spec.containers{${name}}`);
  const found = events.map((event, index) => {
    const fieldPath = event.fieldPath ?? byImage.get(/ image "([^"]+)"/.exec(event.message)?.[1] ?? '');
    return eventOf({ ...event, fieldPath }, index, { kind: 'Pod', ...ref });
  });

  found.unshift(podOf(described, ref, events, now));
  const gap = GAPS.find(([holds]) => holds(described));
  if (gap) reading.note(`describes a pod at line ${line} ${gap[1]}`);
  // Parsed strings are slices that would keep the whole file in memory; their copies are not.
  return structuredClone(found).map((object) => ({ at: iso(now), type: 'ADDED', object }));
}
