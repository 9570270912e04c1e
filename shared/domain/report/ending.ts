/** How the end of a pod's work is counted: as a death, or only among the jobs that finished. */

import type { CauseKind, Verdict } from '../../contract.ts';
import type { LostLeases } from '../records/lease.ts';
import type { EndOfWork, PodPlacement, PodRecord } from '../records/pod.ts';
import type { JobTimes } from '../records/span.ts';
import { runnerOf } from '../runners/all.ts';
import type { Judgement } from '../verdict/judge.ts';
import { hasWorkEnded, isDeath, toCause } from '../verdict/outcome.ts';
import { limitHitBy } from './memory-limit.ts';
import { jobTimesOf } from './span.ts';

/** Jobs that ended. The `list` index carries all of it. */
export interface Finish {
  at: number;
  namespace: string;
  pool: string;
  team: string | null;
  project: string | null;
  node: string | null;
  cause: CauseKind;
  /** One by default. */
  jobs?: number;
  /** For a pod that was there for one job. */
  times?: JobTimes;
}

export interface Death extends Finish, PodPlacement {
  uid: string;
  ms: number;
  retryable: boolean;
  cpu: number;
  gpu: number;
  /** podvigil ran its job again. */
  rerun?: true;
  /** The key of the job and the memory limit that it hit. */
  atLimit?: string;
  /** Only for leases that broke, since the pod's verdict may have moved on. */
  summary?: string;
}

/** It has neither once the work has turned out to go on. */
export interface EndingRecord {
  death?: Death;
  finish?: Finish;
  expiresAt: number;
}

export type Counted = Omit<EndingRecord, 'expiresAt'>;

/** `lost` are the leases that have broken since the last end, and `lastRun` why, if the pod runs again. */
export function endOfWork(
  was: EndOfWork | undefined,
  { verdict, lastRun }: Judgement,
  lost: LostLeases | undefined,
  wasLeased: boolean,
  now: number,
): EndOfWork | undefined {
  // A pod that leaves its pool, such as one that is relabelled to be kept, has not come back to life.
  if (verdict.pool === null) return was;
  const { uid, work, state, since, startedAt } = verdict;
  const { cause, summary } =
    state === 'ready' ? (lastRun ?? { cause: null, summary: 'Its leases broke.' }) : verdict;
  const why = {
    cause: cause?.kind ?? 'unknown',
    summary,
    retryable: verdict.retryable || cause?.kind === 'node-lost',
  };
  const at = Math.max(lost?.grantedAt ?? 0, state === 'ready' ? now : Math.min(now, Date.parse(since)));

  if (lost && (work === 'interrupted' || !hasWorkEnded(verdict)))
    return { at, ms: lost.ms, ofLeases: { ...why, id: was?.ofLeases ? `${uid}.${at}` : uid } };
  if (was?.ofLeases) return work === 'interrupted' ? { ...was, ofLeases: { ...was.ofLeases, ...why } } : was;
  if (verdict.placeholder || !hasWorkEnded(verdict)) return undefined;
  const ms = startedAt ? Math.max(0, at - Date.parse(startedAt)) : 0;
  return was ?? { at, ms, ...(wasLeased && { wasLeased }) };
}

export function finishOf({ namespace, pool, team, job, node, cause }: Verdict, at: number): Finish {
  return {
    at,
    namespace,
    pool: pool ?? '',
    team,
    project: job?.project ?? null,
    node,
    cause: cause?.kind ?? 'unknown',
  };
}

export function deathOf(verdict: Verdict, { at, ms, ofLeases }: EndOfWork): Death {
  const { uid, labels, retryable, requests } = verdict;
  const { id: _, ...why } = ofLeases ?? {};
  return {
    ...finishOf(verdict, at),
    uid,
    labels,
    ms,
    retryable,
    cpu: requests?.cpu ?? 0,
    gpu: requests?.gpu ?? 0,
    ...why,
  };
}

export function countedFor(record: PodRecord): Counted {
  const { verdict, ended, ci } = record;
  if (!ended || !verdict?.pool) return {};
  const times = ended.ofLeases || ended.wasLeased ? undefined : jobTimesOf(record);
  if (ended.ofLeases || isDeath(verdict))
    return {
      death: {
        ...deathOf(verdict, ended),
        times,
        atLimit: limitHitBy(record)?.key,
        ...(ci?.rerun && { rerun: true }),
      },
    };
  return runnerOf(verdict.labels)?.isExtra?.(verdict.labels)
    ? {}
    : { finish: { ...finishOf(verdict, ended.at), times } };
}

/** A pod's verdict as it was when this death came. */
export const verdictAt = (verdict: Verdict, { summary, cause, retryable }: Death): Verdict =>
  summary === undefined || summary === verdict.summary
    ? verdict
    : { ...verdict, work: 'interrupted', cause: toCause({ kind: cause }), summary, retryable, hint: null };
