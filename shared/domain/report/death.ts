import type { CauseKind, Verdict } from '../../contract.ts';
import type { SlotsRecord } from '../records/lease.ts';
import type { JudgedPodRecord, PodPlacement, PodRecord } from '../records/pod.ts';
import { isOver } from '../verdict/judge.ts';

/** Which ends of a pod are deaths, and how much work each interrupted. */

/** It is kept in the pod's record, so that a corrected cause moves no death to another hour. */
export interface DeathTime {
  at: number;
  /** How long the interrupted work had run. */
  ms: number;
}

/** One death. The `list` index carries all of it. */
export interface Death extends DeathTime, PodPlacement {
  uid: string;
  pool: string;
  team: string | null;
  project: string | null;
  cause: CauseKind;
  retryable: boolean;
  cpu: number;
  gpu: number;
}

export interface DeathRecord {
  /** Absent once the pod has turned out to be alive. */
  death?: Death;
  expiresAt: number;
}

/** It has ended, or is lost, other than by finishing its work. */
export const mayBeDeath = ({ pool, state, cause, placeholder }: Verdict): boolean =>
  pool !== null && !placeholder && (isOver(state) || state === 'lost') && cause?.kind !== 'completed';

/** Undefined for a plain delete of an idle pod. `slots` exists for a pod that has lately been leased. */
export function deathTimeOf(
  { verdict, facts }: JudgedPodRecord,
  slots: SlotsRecord | undefined,
  now: number,
): DeathTime | undefined {
  const at = Math.min(now, Date.parse(verdict.since));
  const held = Object.values(slots?.leases ?? {}).map(({ grantedAt }) => Math.max(0, at - grantedAt));
  const leasedMs = held.reduce((sum, ms) => sum + ms, slots?.brokenMs ?? 0);
  const hadJob =
    facts.fromOwners?.job !== undefined || (verdict.owner?.kind === 'Job' && verdict.startedAt !== null);
  if (verdict.cause?.kind === 'deleted' && !hadJob && held.length === 0 && slots?.brokenMs === undefined)
    return undefined;
  const ranMs = verdict.startedAt ? Math.max(0, at - Date.parse(verdict.startedAt)) : 0;
  // A shared pod loses only the work of its holders, however long it has been up.
  return { at, ms: slots && !hadJob ? leasedMs : ranMs };
}

export function deathOf({ verdict, death }: Pick<PodRecord, 'verdict' | 'death'>): Death | undefined {
  if (!death || !verdict?.pool) return undefined;
  const { uid, namespace, node, labels, pool, team, job, cause, retryable, requests } = verdict;
  const { cpu = 0, gpu = 0 } = requests ?? {};
  return {
    ...death,
    uid,
    namespace,
    node,
    labels,
    pool,
    team,
    project: job?.project ?? null,
    cause: cause?.kind ?? 'unknown',
    retryable,
    cpu,
    gpu,
  };
}
