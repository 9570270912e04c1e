import type { Json } from '../../shared/lib/json.ts';
import { isoOrNull, MINUTE, SECOND } from '../../shared/lib/time.ts';
import { type DatedEvent, earliestOf, latestOf, runsOf } from './date-events.ts';
import type { Described, DescribedContainer } from './parse-describe.ts';

/** `kubectl describe` prints a condition's status alone. Its reason and time come from the containers and Events. */

interface Detail {
  reason?: string;
  message?: string;
  at?: number;
}

const FOUND_NO_NODE = /^(FailedScheduling|TriggeredScaleUp|NotTriggerScaleUp|Nominated|PodUnschedulable)$/;

export const isReady = ({ fields }: DescribedContainer): boolean =>
  fields.get('Ready')?.toLowerCase() === 'true';

const namesOf = (containers: DescribedContainer[]) => `[${containers.map(({ name }) => name).join(' ')}]`;

/** Undefined where the text does not tell a pod that fits nowhere from one behind a gate. */
function whyNotScheduled({ labels }: Described, events: DatedEvent[]): Detail | undefined {
  const failures = events.filter(({ reason }) => reason === 'FailedScheduling');
  // Karpenter reports under the scheduler's reason.
  const failure = failures.findLast(({ component }) => component !== 'karpenter') ?? failures.at(-1);
  if (events.some(({ reason }) => FOUND_NO_NODE.test(reason)))
    return {
      reason: 'Unschedulable',
      message: failure?.message,
      at: earliestOf(failures.map(({ firstAt }) => firstAt)),
    };
  const isQueued = labels.has('kueue.x-k8s.io/managed') && !events.some(({ reason }) => reason === 'Started');
  return isQueued ? { reason: 'SchedulingGated' } : undefined;
}

/** When a pod that had been ready stopped being so. Undefined if nothing shows that it ever was. */
function lostReadinessAt(apps: DescribedContainer[], events: DatedEvent[]): number | undefined {
  const firstStarts = apps.map((app) => earliestOf(runsOf(app).map(({ startedAt }) => startedAt)));
  if (firstStarts.includes(undefined)) return undefined;
  const failures = events.filter(({ message }) => /^(Readiness|Startup) probe/.test(message));
  const failedAt = earliestOf(failures.map(({ firstAt }) => firstAt));
  if (failedAt === undefined) return latestOf(apps.flatMap(runsOf).map(({ finishedAt }) => finishedAt));
  // A probe that first failed long after it began had passed until then.
  const delay = latestOf(
    apps.map(({ fields }) => Number(/delay=(\d+)s/.exec(fields.get('Readiness') ?? '')?.[1] ?? 0)),
  );
  return failedAt > (latestOf(firstStarts) ?? 0) + (delay ?? 0) * SECOND + 2 * MINUTE ? failedAt : undefined;
}

function whyNotReady(described: Described, events: DatedEvent[], now: number): Detail {
  const phase = described.fields.get('Status');
  if (phase === 'Failed' || phase === 'Succeeded')
    return { reason: phase === 'Failed' ? 'PodFailed' : 'PodCompleted' };
  const apps = described.containers.filter(({ isInit }) => !isInit);
  const unready = apps.filter((app) => !isReady(app));
  if (unready.length > 0)
    return {
      reason: 'ContainersNotReady',
      message: `containers with unready status: ${namesOf(unready)}`,
      at: lostReadinessAt(apps, events),
    };
  if (described.conditions.get('ContainersReady') === 'False') return { reason: 'ContainersNotReady' };
  if (described.awaitsReadinessGate) return { reason: 'ReadinessGatesNotReady' };
  // Only the node's controller is left, which gives no reason.
  return { at: events.findLast(({ reason }) => reason === 'NodeNotReady')?.at ?? now };
}

function detailOf(type: string, holds: boolean, described: Described, events: DatedEvent[], now: number) {
  const { containers, startedAt } = described;
  const inits = containers.filter(({ isInit }) => isInit);
  if (type === 'PodScheduled') return holds ? { at: startedAt } : whyNotScheduled(described, events);
  if (type === 'Ready')
    return holds
      ? { at: latestOf(containers.map(({ state }) => state?.startedAt)) }
      : whyNotReady(described, events, now);
  if (type === 'Initialized' && holds)
    return { at: latestOf(inits.map(({ state }) => (state?.exitCode === 0 ? state.finishedAt : undefined))) };
  if (type === 'Initialized')
    return {
      reason: 'ContainersNotInitialized',
      message: `containers with incomplete status: ${namesOf(inits.filter((each) => !isReady(each)))}`,
    };
  const stopped = events.findLast(({ reason }) => reason === 'Stopped');
  return type === 'TerminationTarget' && stopped
    ? { reason: stopped.reason, message: stopped.message, at: stopped.at }
    : {};
}

/** An excerpt may lack the table. The kubelet and the scheduler work these two out in the same way. */
function withImplied({ conditions, containers, fields, events }: Described): Map<string, string> {
  const apps = containers.filter(({ isInit }) => !isInit);
  const implied = new Map<string, string>();
  if (apps.some((app) => app.fields.has('Ready')))
    implied.set('Ready', apps.every(isReady) ? 'True' : 'False');
  if ((fields.get('Status') ?? 'Pending') === 'Pending' && FOUND_NO_NODE.test(events.at(-1)?.reason ?? ''))
    implied.set('PodScheduled', 'False');
  return new Map([...implied, ...conditions]);
}

export const conditionsOf = (described: Described, events: DatedEvent[], now: number): Json[] =>
  [...withImplied(described)].flatMap(([type, status]) => {
    const detail: Detail | undefined = detailOf(type, status === 'True', described, events, now);
    if (!detail) return [];
    return {
      type,
      status,
      reason: detail.reason,
      message: detail.message,
      lastTransitionTime: isoOrNull(detail.at),
    };
  });
