import type { Json } from '../../shared/lib/json.ts';
import { iso } from '../../shared/lib/time.ts';
import { InputError, SAVE_AGAIN } from '../limits.ts';
import { type DatedEvent, dateEvents, printedAt } from './date-events.ts';
import { podOf } from './described-pod.ts';
import type { Described } from './parse-describe.ts';
import type { Reading } from './reading.ts';

const POD_EVENT =
  /^(Scheduled|FailedScheduling|Pull(ing|ed)|BackOff|Unhealthy|Killing|Evicted|Preempted|Failed(Mount|AttachVolume|CreatePodSandBox)?)$/;

export const hasOnlyEvents = ({ kind, fields, containers, events }: Described): boolean =>
  !kind && fields.size === 0 && containers.length === 0 && events.length > 0;

const saw = ({ events }: Described, pattern: RegExp) => events.some(({ reason }) => pattern.test(reason));
const SAYS_WHY = /^(Preempt|Evict|Stopped|TaintManager|ScaleDown|Disrupted|Unhealthy|FailedPostStart)/;
const isUnexplained = (described: Described) => !described.fields.get('Reason') && !saw(described, SAYS_WHY);

/** Where the text lacks something that could change the verdict. */
const GAPS: [(described: Described) => boolean, string][] = [
  [hasOnlyEvents, 'by its Events alone, so it counts as gone. Paste all of kubectl describe pod.'],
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
  if (!hasState && !hasOnlyEvents(described) && (hasRun || (events.length === 0 && !described.isWhole)))
    throw new InputError(
      `is cut off: the pod described at line ${line} lacks the state of its containers. Paste all of it. ${SAVE_AGAIN}`,
    );
}

/** Most versions of kubectl do not print which container an Event is about, but its message may name the image. */
function eventOf(event: DatedEvent, index: number, ref: Json, byImage: Map<unknown, string>): Json {
  const { type, reason, message, count, component, host } = event;
  const container = byImage.get(/ image "([^"]+)"/.exec(message)?.[1] ?? '');
  return {
    kind: 'Event',
    metadata: { name: `${ref.name}.${index}` },
    involvedObject: {
      kind: 'Pod',
      ...ref,
      fieldPath: event.fieldPath ?? (container && `spec.containers{${container}}`),
    },
    type,
    reason,
    message,
    count,
    source: { component, host },
    firstTimestamp: iso(event.firstAt),
    lastTimestamp: iso(event.at),
  };
}

/** An excerpt may have lost the name, which the scheduler's Event repeats. */
function refOf({ fields, events }: Described, reading: Reading): Json {
  const assigned = events.find(({ reason }) => reason === 'Scheduled')?.message ?? '';
  const [, inNamespace, named] = /^Successfully assigned (?:([\w-]+)\/)?(\S+) to/.exec(assigned) ?? [];
  const namespace = fields.get('Namespace') || inNamespace || 'default';
  const name = fields.get('Name') || named || reading.newName();
  return { namespace, name, uid: `${namespace}/${name}` };
}

/** A described pod and its Events, as the lines of a recording made when kubectl printed them. */
export function recordingOf(described: Described, reading: Reading): Json[] {
  check(described);
  const { line, containers } = described;
  const now = reading.now ?? Math.min(printedAt(described) ?? Infinity, reading.present);
  const events = dateEvents(described, now);
  const ref = refOf(described, reading);
  const byImage = new Map<unknown, string>();
  for (const { name, fields } of containers)
    byImage.set(fields.get('Image'), byImage.has(fields.get('Image')) ? '' : name);
  const found = events.map((event, index) => eventOf(event, index, ref, byImage));

  if (!hasOnlyEvents(described)) found.unshift(podOf(described, ref, events, now));
  const gap = GAPS.find(([holds]) => holds(described));
  if (gap) reading.note(`describes a pod at line ${line} ${gap[1]}`);
  // Parsed strings are slices that would keep the whole file in memory; their copies are not.
  return structuredClone(found).map((object) => ({ at: iso(now), type: 'ADDED', object }));
}
