import { oneLine } from '../../lib/text.ts';
import { iso } from '../../lib/time.ts';
import { shorten } from '../facts/shorten.ts';
import { isTerminal, progressOf } from '../snapshots/snapshot.ts';
import type { Evidence } from './evidence.ts';
import { lastEvent } from './node-health.ts';

const MAX_LENGTH = 300;
const STEPS =
  /^(Scheduled|Pulling|Pulled|Started|Unhealthy|NetworkNotReady|Failed(?!KillPod|ToRetrieve)\w*)$/;
/** A short run can begin and end between two snapshots, and leave one of these as the last word. */
const BEFORE_START =
  /^(Pending|Unschedulable|SchedulingGated|ContainersNotInitialized|ErrImagePull|ImagePullBackOff)/;

/** How far the pod had come while it lived, in Kubernetes' own words. */
export function lastKnownOf(evidence: Evidence): string | null {
  const text = evidence.facts.newest ? fromSnapshots(evidence) : fromEvents(evidence);
  return text ? shorten(oneLine(text), MAX_LENGTH) : null;
}

function fromSnapshots(evidence: Evidence): string | undefined {
  const { facts, pod, main, end, ready } = evidence;
  const present = end ? undefined : progressOf(pod);
  const remembered = facts.memory.progress?.text;
  // A delete overwrites what a container was waiting for.
  const progress = pod.deletion ? (remembered ?? present) : (present ?? remembered);
  const ranAt = main?.running?.since ?? main?.exit?.startedAt;
  const isStale = ranAt && (progress === 'Pending' || (end && BEFORE_START.test(progress ?? '')));
  if (progress && !isStale) return progress;
  if (ready?.holds) return 'Ready';
  const lastRanAt = ranAt ?? main?.lastExit?.startedAt;
  if (lastRanAt) return `Running (since ${iso(lastRanAt)})`;
  if (ready?.reason === 'ContainersNotReady' && ready.message) return `${ready.reason} (${ready.message})`;
  // The kubelet measures only a container that runs.
  if (/Container \S+ was using/.test(pod.message ?? '')) return 'Running';
  if (main?.running || main?.exit) return undefined;
  // An ended pod may have lost its containers' statuses, and their absence does not show that it never ran.
  return isTerminal(pod) && !main?.waiting ? fromEvents(evidence) : 'Pending';
}

function fromEvents({ facts }: Evidence): string | undefined {
  // Within one second, a start is the last step.
  const step = lastEvent(
    facts.events.toSorted((a, b) => Number(a.reason === 'Started') - Number(b.reason === 'Started')),
    ({ reason, message }) => STEPS.test(reason) && !/^Error: (ErrImagePull|ImagePullBackOff)$/.test(message),
  );
  return step && `${step.reason} (${step.message})`;
}
