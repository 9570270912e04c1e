import type { Verdict } from '../contract.ts';
import { isSameJson } from '../lib/json.ts';
import { suits } from './leases/line.ts';
import type { JudgedPodRecord } from './records/pod.ts';
import type { Interest } from './records/subscription.ts';
import type { NodeFacts } from './snapshots/facts.ts';
import { outcomeOf } from './waits.ts';

/** Which writes a sleeping client can care about. Any other must cost no read. */

const seenByWaiters = ({ verdict, facts }: JudgedPodRecord) => [
  [verdict.state, verdict.cause?.kind, verdict.stopped, verdict.restarts, verdict.risk?.reason, verdict.pool],
  // A lease breaks on the end of a container, even where the verdict stays as it was.
  facts.newest?.pod.containers.flatMap(({ name, exit, waiting, lastExit }) =>
    exit || (waiting && lastExit) ? name : [],
  ),
];

export const isNewsOfPod = (before: JudgedPodRecord, after: JudgedPodRecord): boolean =>
  !isSameJson(seenByWaiters(before), seenByWaiters(after));

const isPlacedAlike = (was: Verdict | undefined, verdict: Verdict): was is Verdict =>
  was?.pool === verdict.pool && isSameJson(was.labels, verdict.labels);

/** The goals for which the pod has just begun to count, or to doom its group. */
export const goalsDecidedBy = (was: Verdict | undefined, verdict: Verdict) =>
  (['ready', 'succeeded'] as const).filter((goal) => {
    const outcome = ({ state, cause }: Verdict) => outcomeOf(goal, state, cause?.kind);
    return (
      outcome(verdict) !== 'timeout' && !(isPlacedAlike(was, verdict) && outcome(was) === outcome(verdict))
    );
  });

export const isInGroup = ({ group }: Interest, goals: string[], verdict: Verdict): boolean =>
  group !== undefined && goals.includes(group.for) && suits(group, verdict);

export const opensToWork = (was: Verdict | undefined, verdict: Verdict): boolean =>
  verdict.selectable && !(isPlacedAlike(was, verdict) && was.selectable);

const boots = (node: NodeFacts) => [
  node.newest?.node?.bootId,
  node.events.flatMap(({ reason, at }) => (reason === 'Rebooted' ? at : [])),
];

/** All else about a node reaches a waiter through its pods' verdicts. */
export const hasRebooted = (before: NodeFacts | undefined, after: NodeFacts): boolean =>
  before !== undefined && !isSameJson(boots(before), boots(after));
