import { brakeOn } from '../../../shared/domain/pauses.ts';
import type { DeliveryRecord } from '../../../shared/domain/records/alert.ts';
import {
  type Alert,
  adjacentMessageId,
  isResolve,
  messageId,
} from '../../../shared/domain/records/message.ts';
import { sinkProblems } from '../../../shared/domain/settings/sink-settings.ts';
import { SECRET_SETTINGS, type SinkConfig } from '../../../shared/domain/settings/types.ts';
import { expandVariables } from '../../../shared/domain/settings/variables.ts';
import { messageOf, UsageError } from '../../../shared/lib/errors.ts';
import { backOff, HOUR, MINUTE, SECOND } from '../../../shared/lib/time.ts';
import { RELOADS_SPREAD_WITHIN } from '../../../shared/services/deliveries.ts';
import type { Deps } from '../../../shared/services/deps.ts';
import { readBrakes } from '../../../shared/services/pauses.ts';
import { readSavedLog } from '../../../shared/services/saved-log.ts';
import { editAndSchedule } from '../../../shared/services/tasks.ts';
import { noteUndelivered } from '../conditions/undelivered.ts';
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

export async function deliver(
  deps: Deps,
  limiter: SinkLimiter,
  id: string,
  delivery: DeliveryRecord,
): Promise<number | undefined> {
  // A pager that has left the config still gets its resolves. After a restart they fail, and the other sinks are told so.
  const settings =
    deps.config.alerts.find(({ name }) => name === delivery.sink) ??
    (isResolve(delivery.alert) ? deps.liveConfig.removedPagers.get(delivery.sink) : undefined);
  const heldUntil = await deferUntil(deps, delivery, settings);
  if (heldUntil !== undefined) return Math.round(heldUntil);

  let attempted: DeliveryRecord | undefined;
  const sendNow = async () => {
    const outcome = await attempt(deps, id, settings);
    attempted = outcome?.delivery;
    return outcome?.result;
  };
  // Someone is waiting for a sample's answer, so it does not queue.
  const turnAt = delivery.alert.test ? void (await sendNow()) : await limiter(delivery.sink, sendNow);
  if (turnAt === undefined) return attempted?.dueAt;
  if (turnAt <= delivery.giveUpAt) return Math.round(turnAt);
  const answer = delivery.answer ?? 'the receiver was too slow for its turn to come';
  return (await conclude(deps, delivery, { outcome: 'rejected', answer })).dueAt;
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
  const { notBefore = 0 } = alert.thread;
  if (notBefore > clock.now()) return notBefore;
  const mayBeSilenced = !alert.test && !isResolve(alert);
  if (mayBeSilenced && brakeOn(await readBrakes(deps, 'alerts'), alert.pool))
    return clock.now() + RECHECK_SILENCE;
  const [pod] = alert.pods;
  const wantsLog = settings?.logTail && pod && clock.now() < createdAt + WAIT_FOR_LOG;
  return wantsLog && (await store.pods.get(pod.uid))?.log === 'pending'
    ? clock.now() + SECOND / 2
    : undefined;
}

/** A silenced message is never pending, so the one that it follows is asked too. */
async function pendingBefore({ store }: Deps, alert: Alert): Promise<DeliveryRecord | undefined> {
  const { thread } = alert;
  for (const id of new Set([
    adjacentMessageId(alert, -1),
    thread.follows && messageId(thread.id, thread.follows),
  ])) {
    const earlier = id ? await store.deliveries.get(id) : undefined;
    if (earlier?.status === 'pending') return earlier;
  }
  return undefined;
}

/** Undefined if another function has claimed it. */
async function attempt(deps: Deps, id: string, settings: SinkConfig | undefined) {
  const { store, clock } = deps;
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
  return { result, delivery: await conclude(deps, claimed, result) };
}

async function conclude(deps: Deps, claimed: DeliveryRecord, result: SendResult): Promise<DeliveryRecord> {
  const { store, clock, metrics, log } = deps;
  const { id } = claimed.alert;
  // If we crash between these two writes, the alert is tried again. The other way round, nobody would hear that it failed.
  if (result.outcome !== 'delivered') await noteUndelivered(deps, afterAttempt(claimed, result, clock.now()));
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
  if (after.status !== 'pending' && nextId)
    await editAndSchedule(deps, 'delivery', nextId, (next) =>
      next?.status === 'pending' && next.attempts === 0 ? { ...next, dueAt: clock.now() } : undefined,
    );
  return after;
}

async function send(deps: Deps, alert: Alert, settings: SinkConfig): Promise<SendResult> {
  try {
    const [pod] = alert.pods;
    const logTail = settings.logTail && pod ? await readSavedLog(deps, pod) : undefined;
    const sink = await loadSink(settings.type);
    return await sink.send({ ...alert, logTail }, await withSecrets(deps, settings), deps.clock.now());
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
