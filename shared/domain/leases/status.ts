import type { Lease, Verdict } from '../../contract.ts';
import { SECOND } from '../../lib/time.ts';
import { isGone } from '../facts/merge-pod.ts';
import type { LeaseEntry, LostLeases, SlotsRecord } from '../records/lease.ts';
import type { JudgedPodRecord } from '../records/pod.ts';
import type { NodeFacts, PodFacts } from '../snapshots/facts.ts';
import { conditionOf, showsDeath } from '../snapshots/snapshot.ts';
import type { Container } from '../snapshots/types.ts';
import type { PoolJudgement } from '../verdict/judge-in-pool.ts';
import { toCause } from '../verdict/outcome.ts';
import { together } from './entries.ts';

type LeaseState = Pick<Lease, 'status' | 'cause' | 'summary'>;

const broken = (why: Pick<Verdict, 'cause' | 'summary'>): LeaseState => ({
  status: 'broken',
  cause: why.cause ?? toCause({ kind: 'unknown', reason: 'Stopped' }),
  summary: why.summary,
});

/** For a lease that is not broken, on a pod that is in its pool. */
export const heldOrDraining = ({ state, risk, cause, summary }: Verdict): LeaseState =>
  state === 'ready' && !risk
    ? { status: 'held', cause: null, summary: null }
    : { status: 'draining', cause, summary };

/** Whether the work of a lease's holder goes on, should move, or is lost. */
export function leaseStatus(
  entry: LeaseEntry,
  pool: string,
  record: JudgedPodRecord,
  { verdict, node, mainContainer, candidates, lastRun }: PoolJudgement,
): LeaseState {
  if (entry.broken) return broken(entry.broken);
  const { state, stopped } = verdict;
  if (stopped || state === 'gone' || state === 'lost') return broken(verdict);

  const bootId = node?.newest?.node?.bootId;
  const rebooted =
    (entry.bootId && bootId && bootId !== entry.bootId) ||
    node?.events.some(({ reason, at }) => reason === 'Rebooted' && at > entry.grantedAt);
  if (rebooted || verdict.cause?.reason === 'Rebooted')
    return broken({
      cause: toCause({ kind: 'node-lost', reason: 'Rebooted' }),
      summary: `Killed when node ${verdict.node} rebooted.`,
    });

  // If any of several containers may be doing the work, it is lost only once each of them has ended.
  const isDown = ({ exit, waiting, lastExit }: Container) => exit || (waiting && lastExit);
  const hasRestarted = ({ name, restarts }: Container) =>
    restarts > (name === mainContainer ? entry.restarts : (entry.otherRestarts?.[name] ?? 0));
  if (candidates.length > 0 && candidates.every((each) => isDown(each) || hasRestarted(each))) {
    if (candidates.some(isDown) || state === 'stuck') return broken(verdict);
    // It may be Ready again by now, and then only its last run says why the work was lost.
    const cause = toCause({ kind: 'unknown', reason: 'Restarted' });
    return broken(lastRun ?? { cause, summary: `Container ${mainContainer} restarted.` });
  }
  // Broken is final, also when the pod was lost and found again between two renewals.
  const loss = record.timeline.find(
    (past) => past.state === 'lost' && Date.parse(past.at) > entry.grantedAt + SECOND,
  );
  if (loss) return broken(loss);

  if (verdict.pool !== pool)
    return { status: 'draining', cause: verdict.cause, summary: `It has left pool ${pool}.` };
  return heldOrDraining(verdict);
}

/** The leases that have broken since the pod's work last ended, whether or not their holders have heard. */
export function lostLeases(
  slots: SlotsRecord | undefined,
  record: JudgedPodRecord,
  judgement: PoolJudgement,
  now: number,
): LostLeases | undefined {
  if (!slots) return undefined;
  const unheard = Object.values(slots.leases)
    .filter((entry) => leaseStatus(entry, slots.pool, record, judgement).status === 'broken')
    .map(({ grantedAt }) => ({ grantedAt, ms: Math.max(0, now - grantedAt) }));
  const [first, ...others] = [...unheard, ...(slots.lost ? [slots.lost] : [])].filter(
    ({ grantedAt }) => grantedAt > (record.ended?.at ?? 0),
  );
  return first && others.reduce(together, first);
}

/** A pod that was never ready has had no lease, and one that is ready on a sound node and has never restarted has broken none. */
export function mayHaveLostLeases(facts: PodFacts, node: NodeFacts | undefined): boolean {
  const pod = facts.newest?.pod;
  if (!pod || !facts.memory.wasReady) return false;
  const isNodeSound =
    !node || (node.newest?.node?.ready?.holds && node.boots.length < 2 && node.events.length === 0);
  return isGone(facts) || showsDeath(pod) || !conditionOf(pod, 'Ready')?.holds || !isNodeSound;
}
