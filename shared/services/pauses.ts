import type { BrakesRecord, StatusRecord } from '../domain/records.ts';
import type { Config } from '../domain/settings/types.ts';
import { iso } from '../lib/time.ts';
import { SINGLETON_ID } from '../store/store.ts';
import type { Deps } from './deps.ts';

/** What stops the reaper or mutes the alerts: an operator's brakes, and the breaker. */

export type BrakeName = 'reaper' | 'alerts';
export type Brakes = BrakesRecord['brakes'];

export const stillOn = (brakes: Brakes, now: number): Brakes =>
  brakes.filter(({ until }) => until === undefined || until > now);

/** Never cached: a brake holds at once. */
export const readBrakes = async ({ store, clock }: Deps, name: BrakeName): Promise<Brakes> =>
  stillOn((await store.brakes.get(name))?.brakes ?? [], clock.now());

export const brakeOn = (brakes: Brakes, pool: string | null) =>
  brakes.find((brake) => brake.pool === null || brake.pool === pool);

/** Many nodes down at once points to the network or the control plane, and then pod status is not to be trusted. */
function trippedBreaker({ nodes }: StatusRecord, { reaper }: Config): string | undefined {
  if (!nodes || nodes.notReady < 2 || nodes.notReady * 100 <= reaper.pauseAboveNotReadyNodes * nodes.total)
    return undefined;
  return `${nodes.notReady} of ${nodes.total} nodes are not Ready, which is above ${reaper.pauseAboveNotReadyNodes}%`;
}

export interface ReaperState {
  breaker: string | undefined;
  pauses: Brakes;
}

export async function readReaperState(deps: Deps): Promise<ReaperState> {
  const [status, pauses] = await Promise.all([
    deps.store.status.get(SINGLETON_ID),
    readBrakes(deps, 'reaper'),
  ]);
  return { breaker: trippedBreaker(status ?? {}, deps.config), pauses };
}

export const isPausedAnywhere = ({ breaker, pauses }: ReaperState): boolean =>
  breaker !== undefined || pauses.length > 0;

/** One sentence on why reaping is paused for a pool, if it is. */
export function pauseOf({ breaker, pauses }: ReaperState, pool: string | null): string | undefined {
  if (breaker) return `Reaping is paused: ${breaker}.`;
  const pause = brakeOn(pauses, pool);
  return pause && `Reaping is paused by an operator${pause.until ? ` until ${iso(pause.until)}` : ''}.`;
}
