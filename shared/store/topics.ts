import type { Subscription } from '../domain/records/subscription.ts';
import { sortableTime } from '../ports/table.ts';
import type { Edit } from './collection.ts';
import { Collection } from './collection.ts';
import type { StoreContext } from './context.ts';

type SubscriptionKey = Pick<Subscription, 'waiter' | 'expiresAt'>;

/** The subscriptions to each channel. They are read by key, since an index would lag and lose a ring. */
export function topicStore(context: StoreContext) {
  const all = new Collection<Subscription>(context, {
    kind: 'topic',
    indexKeys: ({ expiresAt }) => ({ expiresAt }),
  });
  // Expired items linger for days. Sorted by expiry, they are neither read nor paid for.
  const idOf = (channel: string, { expiresAt, waiter }: SubscriptionKey) =>
    `${channel}|${sortableTime(expiresAt)}#${waiter}`;
  return {
    of: (channel: string) => all.children(channel, sortableTime(context.clock.now())),
    get: (channel: string, key: SubscriptionKey) => all.get(idOf(channel, key)),
    update: (channel: string, key: SubscriptionKey, edit: Edit<Subscription>) =>
      all.update(idOf(channel, key), edit),
  };
}
