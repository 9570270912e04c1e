import { earliest, SECOND } from '../../lib/time.ts';
import { eventsOfInstance, instanceOf } from '../facts/instances.ts';
import { describeProblem } from '../facts/node-problems.ts';
import { announcedEnd, announcementsIn, type NamedNotice, noticesOn } from '../facts/notices.ts';
import type { NodeFacts } from '../snapshots/facts.ts';
import type { KubeEvent } from '../snapshots/types.ts';
import { lastEvent } from './node-health.ts';

export interface Risk {
  reason: string;
  message: string;
  /** The node is about to be removed, so its pods get no new work at all. */
  doomed: boolean;
  until?: number;
  /** When the node is to go, if its notice says. */
  deadline?: number;
}

/** DeletionCandidateOfClusterAutoscaler and karpenter.sh/unregistered are left out: neither is doom. */
const DOOM_TAINTS: Record<string, string> = {
  ToBeDeletedByClusterAutoscaler: 'is being scaled down by the cluster autoscaler',
  'karpenter.sh/disrupted': 'is being disrupted by Karpenter',
  'karpenter.sh/disruption': 'is being disrupted by Karpenter',
  'remediator.kubernetes.azure.com/unschedulable': 'is about to be replaced',
  'node.kubernetes.io/out-of-service': 'is marked out of service',
  'node.cloudprovider.kubernetes.io/shutdown': 'is marked as shut down',
};

const SHUTDOWN: NamedNotice = {
  reason: 'Shutdown',
  warning: 'is shutting down',
  subject: 'a shutdown',
  doomed: true,
};

type Standing = NamedNotice & Pick<Risk, 'until' | 'deadline'>;

/** A shutdown or a reboot is over once it is cancelled, or the node is back. So is what EC2 gave a time for. */
export function isWithdrawn({ reason, message, at, deadline }: KubeEvent, facts: NodeFacts): boolean {
  const ready = facts.newest?.node?.ready;
  const isBackAfter = (moment: number) => ready?.holds === true && (ready.at ?? 0) > moment;
  if (deadline !== undefined) return isBackAfter(deadline);
  return (
    /^(Shutdown|Re(boot|deploy)Scheduled)$/.test(reason) && (/cancellation/.test(message) || isBackAfter(at))
  );
}

/** The notices that hold now. Events come first, since they may say when. */
function standingNotices(facts: NodeFacts, now: number): Standing[] {
  const node = facts.newest?.node;
  const shutdown = lastEvent(facts.events, ({ reason }) => reason === 'Shutdown');
  const announced = eventsOfInstance(facts, instanceOf(node))
    .filter((event) => (event.instance || event.at >= (node?.createdAt ?? 0)) && !isWithdrawn(event, facts))
    .sort((a, b) => a.at - b.at)
    .flatMap((event) => announcementsIn(event, event === shutdown ? SHUTDOWN : undefined))
    .filter(({ from, until }) => from <= now && now < until)
    .map((notice) => ({ ...notice, deadline: notice.doomed ? announcedEnd(notice) : undefined }));
  return [...announced, ...noticesOn(node)];
}

/** The machine will go whether or not its pods have been drained. */
export const isInterrupted = (facts: NodeFacts | undefined, now: number): boolean =>
  facts !== undefined && standingNotices(facts, now).some(({ doomed, waits }) => doomed && !waits);

export function riskOf(facts: NodeFacts | undefined, now: number): Risk | undefined {
  if (!facts) return undefined;
  const node = facts.newest?.node;
  const risk = (doomed: boolean, reason: string, what: string): Risk => ({
    doomed,
    reason,
    message: `Node ${facts.name} ${what}.`,
  });
  const taints = node?.taints.map(({ key }) => key) ?? [];

  const notices = standingNotices(facts, now);
  // The first notice gives the reason, but any of them may be the next to change, or know the time.
  const changesAt = earliest(...notices.map((each) => each.until));
  const deadline = earliest(...notices.map((each) => each.deadline));
  const announce = ({ doomed, reason, warning }: Standing): Risk => ({
    ...risk(doomed, reason, `${warning} (${reason})`),
    until: changesAt,
    deadline,
  });

  if (/shutting down/.test(node?.ready?.message ?? '')) return risk(true, 'NodeShutdown', 'is shutting down');
  // A notice is the reason for the taint or the delete that follows it.
  const notice = notices.find(({ doomed }) => doomed);
  if (notice) return announce(notice);
  if (node?.deleting) return { ...risk(true, 'NodeDeleting', 'is being deleted'), until: changesAt };
  const doom = Object.entries(DOOM_TAINTS).find(([key]) => taints.includes(key));
  if (doom) return { ...risk(true, ...doom), until: changesAt };
  if (node?.cordoned) return { ...risk(false, 'Cordoned', 'is cordoned'), until: changesAt };
  if (notices[0]) return announce(notices[0]);
  const [problem] = node?.problems ?? [];
  if (problem) return risk(false, problem.type, `reports ${describeProblem(problem)}`);
  const [trouble] = node?.troubles ?? [];
  if (trouble) return risk(false, trouble, `reports ${trouble}`);
  const { suspectUntil: until = 0 } = facts;
  return until > now ? { ...risk(false, 'Suspect', 'is suspected of killing runners'), until } : undefined;
}

/** Someone wants its pods off it, and will wait for them. */
export function isDraining({ newest }: NodeFacts): boolean {
  const { cordoned, deleting, taints = [] } = newest?.node ?? {};
  return !!(cordoned || deleting) || taints.some(({ key }) => Object.hasOwn(DOOM_TAINTS, key));
}

/** The risk at a past moment. A change is dated by the sight of it, which may come just after what it caused. */
export function riskAt(facts: NodeFacts | undefined, moment: number): Risk | undefined {
  const { drains = [], newest } = facts ?? {};
  const versions = drains.filter(
    ({ at }, index) =>
      (index === 0 || at <= moment + 5 * SECOND) && (drains[index + 1]?.at ?? Infinity) >= moment,
  );
  if (!facts || !newest || versions.length === 0) return riskOf(facts, moment);
  const node = {
    troubles: [],
    ...newest.node,
    cordoned: versions.some(({ cordoned }) => cordoned) || undefined,
    deleting: versions.some(({ deleting }) => deleting) || undefined,
    taints: versions.flatMap(({ taints }) => taints),
  };
  const events = facts.events.filter(({ firstAt }) => firstAt <= moment + 5 * SECOND);
  return riskOf({ ...facts, events, newest: { ...newest, node } }, moment);
}
