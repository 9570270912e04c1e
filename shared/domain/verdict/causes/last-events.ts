import { MINUTE } from '../../../lib/time.ts';
import type { KubeEvent } from '../../snapshots/types.ts';
import { type Evidence, eventOf } from '../evidence.ts';
import { lastEvent } from '../node-health.ts';
import { type Finding, lowerFirst, type Rule } from './finding.ts';
import { configFailure } from './obstacles.ts';
import { pullFailure } from './pulls.ts';
import { queued, unschedulable } from './scheduling.ts';
import { setupFailing } from './setup.ts';

/** What was wrong with a pod of which only Events remain. */

const LATELY = 2 * MINUTE;

/** The kubelet's latest complaint of a container that did not start afterwards. */
function containerFailure(evidence: Evidence): Finding | undefined {
  const { events } = evidence.facts;
  const isOvercome = ({ container, at, message }: KubeEvent) =>
    events.some(
      (later) =>
        (later.reason === 'Started' || (later.reason === 'Pulled' && !message.startsWith('Error'))) &&
        later.container === container &&
        later.at >= at,
    );
  const event = lastEvent(
    events,
    (each) =>
      /^(Failed|InspectFailed|ErrImageNeverPull)$/.test(each.reason) &&
      !/^Error: \w+$/.test(each.message) &&
      !isOvercome(each),
  );
  if (!event) return undefined;
  const { reason, message, container } = event;
  if (message.startsWith('Error: '))
    return /secret|configmap|runAsNonRoot|couldn't find key/i.test(message)
      ? configFailure(evidence, container, message.slice('Error: '.length))
      : undefined;
  const state = /invalid reference|couldn't parse image/.test(message) ? 'InvalidImageName' : reason;
  return {
    ...pullFailure(evidence, message.match(/image (?:tag )?"([^"]+)"/)?.[1], state, message),
    container,
  };
}

function backingOff(evidence: Evidence, lastAt: number): Finding | undefined {
  const event = eventOf(evidence, 'BackOff');
  if (!event || event.at < lastAt - LATELY) return undefined;
  const { reason, message, container } = event;
  if (message.startsWith('Back-off pulling'))
    return (eventOf(evidence, 'Pulled')?.at ?? 0) >= event.at
      ? undefined
      : pullFailure(evidence, message.match(/"([^"]+)"/)?.[1], 'ImagePullBackOff', message);
  return {
    kind: 'exit-error',
    reason,
    message,
    container,
    summary: `${container ? `Container ${container}` : 'A container'} kept exiting, in a crash loop.`,
    hint: 'Events do not hold its exit code, and its log went with it. Read the log of the next pod.',
  };
}

export const lastSeenFailing: Rule = (evidence) => {
  const { facts, goneAt } = evidence;
  if (facts.newest || goneAt === undefined) return undefined;
  const lastAt = Math.max(...facts.events.map(({ at }) => at));
  const firstAt = Math.min(...facts.events.map((event) => event.firstAt));
  const failure = containerFailure(evidence) ?? backingOff(evidence, lastAt) ?? setupFailing(evidence);
  const hadNode = facts.events.some(
    ({ node, reason }) => node || /^(Pull(ing|ed)|Started|Killing)$/.test(reason),
  );
  const finding = failure ?? (hadNode ? undefined : (unschedulable(evidence) ?? queued(evidence)));
  if (!finding) return undefined;
  // A short wait for a node is part of an ordinary start, and no cause of an end.
  const isCause = failure || finding.clears || lastAt - firstAt >= LATELY;
  return {
    ...finding,
    kind: isCause ? finding.kind : 'unknown',
    summary: `Gone. When last heard of, ${lowerFirst(finding.summary)}`,
  };
};
