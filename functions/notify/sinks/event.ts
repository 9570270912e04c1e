import { readLog } from '../../../shared/domain/logs/read-log.ts';
import type { Alert } from '../../../shared/domain/records/message.ts';
import { plainText } from '../../../shared/lib/text.ts';

/** The size that every CloudEvents intermediary must forward; SNS, EventBridge and PagerDuty take more. */
const MAX_EVENT_BYTES = 64 * 1024;
const MAX_LOG_BYTES = 32 * 1024;
const ENVELOPE_BYTES = 2 * 1024;

const sizeOf = (value: unknown) => Buffer.byteLength(JSON.stringify(value));

/** The end of a log is the part that tells. */
function fitLog(log: string): string {
  let tail = log.slice(-MAX_LOG_BYTES);
  while (sizeOf(tail) > MAX_LOG_BYTES) tail = tail.slice(Math.ceil(tail.length / 20));
  return plainText(tail);
}

/** The event's `data`, fullest form first. */
function* forms(alert: Alert): Generator<object> {
  const { incident, pool, cause, summary, count, pods, action, hint, link, test, folded } = alert;
  const log = alert.logTail && { logTail: fitLog(alert.logTail), logLine: readLog(alert.logTail).line };
  const extras = { action, link, ...log, test, folded };
  if (alert.report) {
    yield { ...alert.report, summary, hint, link };
    return;
  }
  if (!incident && pods[0]) {
    yield { ...pods[0], ...extras };
    yield { ...pods[0], ...extras, labels: {} };
    return;
  }
  for (let kept = pods.length; kept >= 0; kept--) {
    yield {
      job: alert.job,
      team: alert.team,
      incident: incident?.id ?? null,
      pool,
      cause,
      summary,
      count,
      peers: alert.peers,
      pods: pods.slice(0, kept),
      scope: incident?.scope ?? null,
      sequence: alert.thread.sequence,
      hint,
      ...extras,
    };
  }
}

export function eventData(alert: Alert): object {
  let data = {};
  for (data of forms(alert)) if (sizeOf(data) <= MAX_EVENT_BYTES - ENVELOPE_BYTES) break;
  return data;
}

/** A structured CloudEvent, as JSON. */
export const cloudEvent = (alert: Alert): string =>
  JSON.stringify({
    specversion: '1.0',
    id: alert.id,
    source: `/podvigil/${encodeURIComponent(plainText(alert.cluster))}`,
    type: alert.type,
    time: alert.time,
    datacontenttype: 'application/json',
    data: eventData(alert),
  });
