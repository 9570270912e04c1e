import type { BrakeName, Brakes, ReaperState } from '../domain/pauses.ts';
import { stillOn, trippedBreaker } from '../domain/pauses.ts';
import { SINGLETON_ID } from '../store/keys.ts';
import type { Deps } from './deps.ts';

/** Never cached: a brake holds at once. */
export const readBrakes = async ({ store, clock }: Deps, name: BrakeName): Promise<Brakes> =>
  stillOn((await store.brakes.get(name))?.brakes ?? [], clock.now());

export async function readReaperState(deps: Deps): Promise<ReaperState> {
  const [status, pauses] = await Promise.all([
    deps.store.status.get(SINGLETON_ID),
    readBrakes(deps, 'reaper'),
  ]);
  return { breaker: trippedBreaker(status ?? {}, deps.config), pauses };
}
