/** A sink that does not get its alerts cannot say so itself. */

import type { DeliveryRecord, UndeliveredRecord } from '../../../shared/domain/records/alert.ts';
import { toCause } from '../../../shared/domain/verdict/outcome.ts';
import { plural } from '../../../shared/lib/text.ts';
import { formatDuration, MINUTE } from '../../../shared/lib/time.ts';
import type { Deps } from '../../../shared/services/deps.ts';
import { SINGLETON_ID } from '../../../shared/store/keys.ts';
import type { AlertCondition } from './condition.ts';

/** Shorter trouble, such as a receiver's deploy, is only sat out. */
const FAILS_FOR = 5 * MINUTE;
/** Longer than the slowest retries lie apart. */
const HOLDS_FOR = 15 * MINUTE;

const troubledSinks = (record: UndeliveredRecord | undefined, now: number) =>
  new Map(Object.entries(record?.sinks ?? {}).filter(([, { at }]) => at > now - HOLDS_FOR));

const readTroubled = async ({ store, clock }: Deps) =>
  troubledSinks(await store.undelivered.get(SINGLETON_ID), clock.now());

/** Told of each attempt that has not delivered its alert. */
export async function noteUndelivered(
  { store, clock }: Deps,
  { sink, alert, status, createdAt, answer = '' }: DeliveryRecord,
): Promise<void> {
  const at = clock.now();
  // Someone is watching a sample, and an alert about this very trouble must not keep it going.
  if (
    alert.test ||
    alert.condition?.kind === 'undelivered' ||
    (status !== 'failed' && at < createdAt + FAILS_FOR)
  )
    return;
  await store.undelivered.update(SINGLETON_ID, (record) => {
    const sinks = troubledSinks(record, at);
    const gaveUp = (sinks.get(sink)?.gaveUp ?? 0) + Number(status === 'failed');
    return { sinks: Object.fromEntries(sinks.set(sink, { at, answer, gaveUp })) };
  });
}

export const undelivered: AlertCondition = {
  about: 'alerts are not being delivered',
  checkEveryMs: MINUTE,
  subjects: async (deps) => [...(await readTroubled(deps)).keys()],
  // Somebody must hear of it, even where every other sink has filters.
  wantedBy: (sink, troubled, { alerts }) =>
    sink.self || (sink.mayStandIn && !alerts.some(({ self, name }) => self && name !== troubled)),
  describe: (sink) => ({
    key: ['undelivered', sink],
    pool: null,
    scope: `sink ${sink}`,
    cause: toCause({ kind: 'unknown', by: 'podvigil', reason: 'AlertsUndelivered' }),
  }),
  async check(deps, sink) {
    const trouble = (await readTroubled(deps)).get(sink);
    const hint =
      'See them with podvigil alerts list --status failed, and send one again with podvigil alerts resend ID.';
    if (!trouble)
      return {
        ongoing: false,
        words: { summary: `No alert for sink ${sink} has failed for ${formatDuration(HOLDS_FOR)}.`, hint },
      };
    const lead =
      trouble.gaveUp > 0
        ? `podvigil gave up on ${plural(trouble.gaveUp, 'alert')} for sink ${sink}`
        : `Alerts for sink ${sink} keep failing, and are still being tried`;
    return { ongoing: true, words: { summary: `${lead}: ${trouble.answer}`, hint } };
  },
};
