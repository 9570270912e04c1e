import type { ReapAnswer } from '../contract.ts';
import { iso } from '../lib/time.ts';
import type { StatusRecord } from './records/watcher.ts';
import type { Config } from './settings/types.ts';

/** What stops the reaper or the re-runs, or mutes the alerts: an operator's brakes, and the breaker. */

export interface BrakesRecord {
  brakes: { pool: string | null; since: number; until?: number }[];
}

export type BrakeName = 'reaper' | 'alerts' | 'reruns';

export type Brakes = BrakesRecord['brakes'];

export const stillOn = (brakes: Brakes, now: number): Brakes =>
  brakes.filter(({ until }) => until === undefined || until > now);

export const brakeOn = (brakes: Brakes, pool: string | null) =>
  brakes.find((brake) => brake.pool === null || brake.pool === pool);

/** Many nodes down at once points to the network or the control plane, and then pod status is not to be trusted. */
export function trippedBreaker({ nodes }: StatusRecord, { reaper }: Config): string | undefined {
  if (!nodes || nodes.notReady < 2 || nodes.notReady * 100 <= reaper.pauseAboveNotReadyNodes * nodes.total)
    return undefined;
  return `${nodes.notReady} of ${nodes.total} nodes are not Ready, which is above ${reaper.pauseAboveNotReadyNodes}%`;
}

export interface ReaperState {
  breaker: string | undefined;
  pauses: Brakes;
}

export const isPausedAnywhere = ({ breaker, pauses }: ReaperState): boolean =>
  breaker !== undefined || pauses.length > 0;

/** One sentence on why reaping is paused for a pool, if it is. */
export function pauseOf({ breaker, pauses }: ReaperState, pool: string | null): string | undefined {
  if (breaker) return `Reaping is paused: ${breaker}.`;
  const pause = brakeOn(pauses, pool);
  return pause && `Reaping is paused by an operator${pause.until ? ` until ${iso(pause.until)}` : ''}.`;
}

export function withPause(answer: ReapAnswer, reaper: ReaperState, pool: string | null): ReapAnswer {
  const pause = answer.decision === 'due' && pauseOf(reaper, pool);
  return pause ? { ...answer, reason: `${answer.reason} ${pause}` } : answer;
}
