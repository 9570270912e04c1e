import { randomUUID } from 'node:crypto';
import type { Checkpoint, Leader, WatcherRecord } from '../../shared/domain/records/watcher.ts';
import { isOfEarlierDeploy } from '../../shared/domain/records/watcher.ts';
import { liesAhead, SECOND } from '../../shared/lib/time.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { SINGLETON_ID } from '../../shared/store/keys.ts';

const LEASE_LASTS = 15 * SECOND;

/** Longer than the minute between scheduled invocations, so that one always arrives in time to take over. */
const HANDS_OVER_BEFORE_END = 90 * SECOND;

export type LeaderElection = ReturnType<typeof leaderElection>;

/** One watcher leads. The checkpoint lives in the lease's own item, so a deposed leader cannot move it. */
export function leaderElection({ store, clock, elector }: Deps, endsAt: number | undefined, build?: string) {
  const id = randomUUID();
  const term = () => ({
    id,
    expiresAt: clock.now() + LEASE_LASTS,
    handsOverAt: endsAt && endsAt - HANDS_OVER_BEFORE_END,
    build,
  });

  // A term that lies further ahead than any can was written by a clock that has since been put back.
  const isVacant = (leader: Leader | undefined) =>
    elector.isVacant(leader, clock.now()) || liesAhead(leader?.expiresAt ?? 0, clock.now() + LEASE_LASTS);

  async function whileLeading(change: (record: WatcherRecord) => WatcherRecord): Promise<boolean> {
    const { before } = await store.watcher.update(SINGLETON_ID, (record) =>
      record?.leader?.id === id ? change(record) : undefined,
    );
    return before?.leader?.id === id;
  }

  return {
    /** Undefined if another watcher leads. */
    async claim(): Promise<WatcherRecord | undefined> {
      const { after } = await store.watcher.update(SINGLETON_ID, (record = {}) =>
        isVacant(record.leader) || isOfEarlierDeploy(record.leader, build)
          ? { ...record, leader: term() }
          : undefined,
      );
      return after?.leader?.id === id ? after : undefined;
    },
    /** False once another watcher has taken over. */
    renew: (checkpoint?: Checkpoint) =>
      whileLeading((record) => ({ leader: term(), checkpoint: checkpoint ?? record.checkpoint })),
    resign: () => whileLeading(({ checkpoint }) => ({ checkpoint })),
  };
}
