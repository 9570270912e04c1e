import { type Alert, isResolve, messageId } from '../../../shared/domain/alerts/alert.ts';
import { brakeOn } from '../../../shared/domain/pauses.ts';
import type { DeliveryRecord } from '../../../shared/domain/records/alert.ts';
import { sinkProblems } from '../../../shared/domain/settings/sink-settings.ts';
import { SECRET_SETTINGS, type SinkConfig } from '../../../shared/domain/settings/types.ts';
import { expandVariables } from '../../../shared/domain/settings/variables.ts';
import { messageOf, UsageError } from '../../../shared/lib/errors.ts';
import { backOff, HOUR, MINUTE, SECOND } from '../../../shared/lib/time.ts';
import { adjacentMessageId, RELOADS_SPREAD_WITHIN } from '../../../shared/services/deliveries.ts';
import type { Deps } from '../../../shared/services/deps.ts';
import { enqueue } from '../../../shared/services/enqueue.ts';
import { readBrakes } from '../../../shared/services/pauses.ts';
import { loadSink } from '../sinks/load.ts';
import { SEND_TIMEOUT, type SendResult } from '../sinks/sink.ts';
import type { SinkLimiter } from './sink-limiter.ts';

/** If the process dies while sending, the alert falls due again after this. */
const CLAIM_LASTS = SEND_TIMEOUT + 3 * SECOND;
const RECHECK_SILENCE = 10 * SECOND;
const WAIT_FOR_LOG = 8 * SECOND;

/** What an attempt leaves behind: retries back off from 1 s to 5 minutes, and honour a Retry-After of up to an hour. */
export function afterAttempt(
  delivery: DeliveryRecord,
  { outcome, answer, retryAfterMs = 0 }: SendResult,
  now: number,
): DeliveryRecord {
  const dueAt =
    now + Math.max(backOff(delivery.attempts - 1, SECOND, 5 * MINUTE), Math.min(retryAfterMs, HOUR));
  if (outcome === 'retry' && dueAt <= delivery.giveUpAt) return { ...delivery, answer, dueAt };
  return { ...delivery, answer, status: outcome === 'delivered' ? 'delivered' : 'failed', dueAt: undefined };
}

const isDue = (delivery: DeliveryRecord | undefined, now: number): delivery is DeliveryRecord =>
  delivery?.status === 'pending' && (delivery.dueAt ?? 0) <= now;

export async function deliver(deps: Deps, limiter: SinkLimiter, id: string): Promise<void> {
  const delivery = await deps.store.deliveries.get(id);
  if (!isDue(delivery, deps.clock.now())) return;
  const settings = deps.config.alerts.find(({ name }) => name === delivery.sink);
  const isUntouched = ({ dueAt }: DeliveryRecord) => dueAt === delivery.dueAt;
  const heldUntil = await deferUntil(deps, delivery, settings);
  if (heldUntil !== undefined) return reschedule(deps, id, heldUntil, isUntouched);
  // Someone is waiting for a sample's answer, so it does not queue.
  if (delivery.alert.test) return void (await attempt(deps, id, settings));
  const turnAt = await limiter(delivery.sink, () => attempt(deps, id, settings));
  if (turnAt === undefined) return;
  if (turnAt <= delivery.giveUpAt) return reschedule(deps, id, turnAt, isUntouched);
  const tooSlow: SendResult = {
    outcome: 'rejected',
    answer: delivery.answer ?? 'the receiver was too slow for its turn to come',
  };
  await deps.store.deliveries.update(id, (old) =>
    old?.status === 'pending' && isUntouched(old) ? afterAttempt(old, tooSlow, deps.clock.now()) : undefined,
  );
}

/** No message overtakes an earlier one, a silence holds retries back too, and a log is worth a short wait. */
async function deferUntil(
  deps: Deps,
  { alert, createdAt }: DeliveryRecord,
  settings: SinkConfig | undefined,
) {
  const { store, clock } = deps;
  const previous = await pendingBefore(deps, alert);
  if (previous) return Math.max(previous.dueAt ?? 0, clock.now()) + SECOND;
  const { notBefore = 0 } = alert.thread ?? {};
  if (notBefore > clock.now()) return notBefore;
  const mayBeSilenced = !alert.test && !isResolve(alert);
  if (mayBeSilenced && brakeOn(await readBrakes(deps, 'alerts'), alert.pool))
    return clock.now() + RECHECK_SILENCE;
  const [pod] = alert.pods;
  const wantsLog = settings?.logTail && pod && clock.now() < createdAt + WAIT_FOR_LOG;
  return wantsLog && (await store.pods.get(pod.uid))?.log === 'owed' ? clock.now() + SECOND / 2 : undefined;
}

/** A silenced message is never pending, so the one that it follows is asked too. */
async function pendingBefore({ store }: Deps, alert: Alert): Promise<DeliveryRecord | undefined> {
  const { thread } = alert;
  for (const id of new Set([
    adjacentMessageId(alert, -1),
    thread?.follows && messageId(thread.id, thread.follows),
  ])) {
    const earlier = id ? await store.deliveries.get(id) : undefined;
    if (earlier?.status === 'pending') return earlier;
  }
  return undefined;
}

/** Moves a delivery that nobody has claimed in the meantime. */
async function reschedule(
  deps: Deps,
  id: string,
  dueAt: number,
  isUnclaimed: (delivery: DeliveryRecord) => boolean,
): Promise<void> {
  const { before, after } = await deps.store.deliveries.update(id, (old) =>
    old?.status === 'pending' && isUnclaimed(old) ? { ...old, dueAt: Math.round(dueAt) } : undefined,
  );
  if (after !== before) await enqueue(deps, 'alerts', { type: 'delivery', id }, dueAt);
}

/** Undefined if another function has claimed it. */
async function attempt(
  deps: Deps,
  id: string,
  settings: SinkConfig | undefined,
): Promise<SendResult | undefined> {
  const { store, clock, metrics, log } = deps;
  const { before, after: claimed } = await store.deliveries.update(id, (old) =>
    isDue(old, clock.now())
      ? { ...old, attempts: old.attempts + 1, dueAt: clock.now() + CLAIM_LASTS }
      : undefined,
  );
  if (!claimed || claimed === before) return undefined;

  const mayBeNew = clock.now() < claimed.createdAt + RELOADS_SPREAD_WITHIN;
  const result: SendResult = settings
    ? await send(deps, claimed.alert, settings)
    : { outcome: mayBeNew ? 'retry' : 'rejected', answer: 'the sink is no longer in the config' };
  const { after = claimed } = await store.deliveries.update(id, (old) =>
    old?.status === 'pending' ? afterAttempt(old, result, clock.now()) : undefined,
  );
  metrics.count('deliveries_total', {
    sink: claimed.sink,
    outcome: after.status === 'pending' ? 'retry' : after.status,
  });
  if (after.status !== 'delivered') {
    log.warn(after.status === 'failed' ? 'gave up on an alert' : 'an alert will be sent again', {
      sink: claimed.sink,
      id,
      attempts: after.attempts,
      answer: result.answer,
    });
  }

  const nextId = adjacentMessageId(claimed.alert, 1);
  if (after.status === 'pending') await enqueue(deps, 'alerts', { type: 'delivery', id }, after.dueAt);
  else if (nextId) await reschedule(deps, nextId, deps.clock.now(), ({ attempts }) => attempts === 0);
  return result;
}

async function send(deps: Deps, alert: Alert, settings: SinkConfig): Promise<SendResult> {
  try {
    const [pod] = alert.pods;
    const saved = settings.logTail && pod ? await deps.store.logs.get(pod.uid) : undefined;
    const sink = await loadSink(settings.type);
    return await sink.send(
      { ...alert, logTail: saved?.text },
      await withSecrets(deps, settings),
      deps.clock.now(),
    );
  } catch (error) {
    // A secret that is missing or wrong can be mended, and then nothing is lost.
    return { outcome: 'retry', answer: messageOf(error) };
  }
}

async function withSecrets(deps: Deps, settings: SinkConfig): Promise<SinkConfig> {
  const filled = { ...settings };
  for (const key of SECRET_SETTINGS) {
    const value = settings[key];
    if (value?.includes('${')) filled[key] = expandVariables(value, await deps.secrets());
  }
  const [problem] = sinkProblems(filled);
  if (problem) throw new UsageError(problem.join(': '));
  return filled;
}
