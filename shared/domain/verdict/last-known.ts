import { abridge, oneLine } from '../../lib/text.ts';
import { iso } from '../../lib/time.ts';
import { progressOf } from '../facts/snapshot.ts';
import type { Evidence } from './evidence.ts';
import { lastEvent } from './node-health.ts';

const MAX_LENGTH = 300;
const STEPS = /^(Scheduled|Pulling|Pulled|Unhealthy|NetworkNotReady|Failed\w*)$/;

/** How far the pod had come while it lived, in Kubernetes' own words. */
export function lastKnownOf(evidence: Evidence): string | null {
  const text = evidence.facts.newest ? fromSnapshots(evidence) : fromEvents(evidence);
  return text ? abridge(oneLine(text), MAX_LENGTH) : null;
}

function fromSnapshots({ facts, pod, main, end, ready }: Evidence): string | undefined {
  const present = end ? undefined : progressOf(pod);
  const remembered = facts.memory.progress?.text;
  // A delete overwrites what a container was waiting for.
  const progress = pod.deletion ? (remembered ?? present) : (present ?? remembered);
  if (progress) return progress;
  if (ready?.holds) return 'Ready';
  const ranAt = main?.running?.since ?? main?.exit?.startedAt;
  if (ranAt) return `Running (since ${iso(ranAt)})`;
  if (ready?.reason === 'ContainersNotReady' && ready.message) return `${ready.reason} (${ready.message})`;
  return main?.running || main?.exit ? undefined : 'Pending';
}

function fromEvents({ facts }: Evidence): string | undefined {
  const step = lastEvent(
    facts.events,
    ({ reason, message }) => STEPS.test(reason) && !/^Error: (ErrImagePull|ImagePullBackOff)$/.test(message),
  );
  return step && `${step.reason} (${step.message})`;
}
