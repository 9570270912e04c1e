import type { DeliveryRecord } from '../domain/records/alert.ts';
import { type Alert, adjacentMessageId } from '../domain/records/message.ts';
import { DAY, MINUTE } from '../lib/time.ts';
import type { Deps } from './deps.ts';
import { editAndSchedule, schedule } from './tasks.ts';

const RETRY_FOR = DAY;

const pending = ({ config, clock }: Deps, alert: Alert) => {
  const now = Math.max(clock.now(), alert.thread.notBefore ?? 0);
  // A sample gets one attempt: someone is waiting for the answer.
  return {
    status: 'pending',
    attempts: 0,
    dueAt: now,
    giveUpAt: alert.test ? now : now + RETRY_FOR,
    expiresAt: now + RETRY_FOR + config.historyFor,
  } as const;
};

/** An alert is in the table before it is sent. Posting the same id again changes nothing. Returns what is stored. */
export async function storeAlert(
  deps: Deps,
  sink: string,
  alert: Alert,
  silenced = false,
): Promise<DeliveryRecord> {
  const fresh: DeliveryRecord = { sink, alert, createdAt: deps.clock.now(), ...pending(deps, alert) };
  const { after = fresh } = await editAndSchedule(deps, 'delivery', alert.id, (old) => {
    if (old) return undefined;
    return silenced ? { ...fresh, status: 'silenced', dueAt: undefined } : fresh;
  });
  return after;
}

/** Sends an alert again, and the later ones of its incident or pod: a late opening would otherwise stay open. */
export async function resend(deps: Deps, id: string): Promise<DeliveryRecord | undefined> {
  const chain: string[] = [];
  for (let next: string | undefined = id; next; ) {
    const delivery = await deps.store.deliveries.get(next);
    if (delivery) chain.push(next);
    next = delivery && adjacentMessageId(delivery.alert, 1);
  }
  for (const each of chain) {
    await deps.store.deliveries.update(each, (old) =>
      old && old.status !== 'pending' ? { ...old, ...pending(deps, old.alert) } : undefined,
    );
  }
  if (chain.length > 0) await schedule(deps, 'delivery', id, 0);
  return deps.store.deliveries.get(id);
}

/** Replicas reload one after another, so for this long a sink that one of them does not know may only be new. */
export const RELOADS_SPREAD_WITHIN = 5 * MINUTE;
