import type { CurrentJudgement, JudgedPodRecord } from '../../../functions/api/pods/lookup.ts';
import type { Cause, Lease, Verdict } from '../../contract.ts';
import { SECOND } from '../../lib/time.ts';
import { judgeInPool } from '../pod/judge-in-pool.ts';
import type { LeaseEntry } from '../records.ts';
import type { Config } from '../settings/types.ts';

type LeaseState = Pick<Lease, 'status' | 'cause' | 'summary'>;

const cause = (kind: Cause['kind'], reason: string): Cause => ({
  kind,
  by: null,
  reason,
  message: null,
  container: null,
  exitCode: null,
});

const broken = (why: Pick<Verdict, 'cause' | 'summary'>): LeaseState => ({
  status: 'broken',
  cause: why.cause ?? cause('unknown', 'Stopped'),
  summary: why.summary,
});

/** For a lease that is not broken, on a pod that is in its pool. */
export const heldOrDraining = ({ state, risk, cause, summary }: Verdict): LeaseState =>
  state === 'ready' && !risk
    ? { status: 'held', cause: null, summary: null }
    : { status: 'draining', cause, summary };

/** Whether the work of a lease's holder goes on, should move, or is lost. Pure. */
export function leaseStatus(
  hold: LeaseEntry,
  pool: string,
  record: JudgedPodRecord,
  { verdict, node, mainContainer }: CurrentJudgement,
  config: Config,
  now: number,
): LeaseState {
  if (hold.broken) return broken(hold.broken);
  const { state, stopped, restarts } = verdict;
  if (stopped || state === 'gone' || state === 'lost') return broken(verdict);

  const bootId = node?.newest?.node?.bootId;
  const rebooted =
    (hold.bootId && bootId && bootId !== hold.bootId) ||
    node?.events.some(({ reason, at }) => reason === 'Rebooted' && at > hold.grantedAt);
  if (rebooted || verdict.cause?.reason === 'Rebooted')
    return broken({
      cause: cause('node-lost', 'Rebooted'),
      summary: `Killed when node ${verdict.node} rebooted.`,
    });

  const { newest } = record.facts;
  const main = newest?.pod.containers.find(({ name }) => name === mainContainer);
  if (newest && main && (restarts > hold.restarts || main.exit || (main.waiting && main.lastExit))) {
    // It may be Ready again by now. Judged as it was between the two runs, it says why the first one ended.
    const containers = newest.pod.containers.map((each) =>
      each === main ? { ...main, running: undefined, ready: false, waiting: {} } : each,
    );
    const between = judgeInPool(
      config,
      { ...record.facts, newest: { ...newest, pod: { ...newest.pod, containers } } },
      node,
      now,
    ).verdict;
    return broken(
      main.exit || main.lastExit
        ? between
        : { cause: cause('unknown', 'Restarted'), summary: `Container ${main.name} restarted.` },
    );
  }

  // Broken is final, also when the pod was lost and found again between two renewals.
  const loss = record.timeline.find(
    (entry) => entry.state === 'lost' && Date.parse(entry.at) > hold.grantedAt + SECOND,
  );
  if (loss) return broken(loss);

  if (verdict.pool !== pool)
    return { status: 'draining', cause: verdict.cause, summary: `It has left pool ${pool}.` };
  return heldOrDraining(verdict);
}
