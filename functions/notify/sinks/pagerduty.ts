import type { Alert } from '../../../shared/domain/records/message.ts';
import { oneLine, truncate } from '../../../shared/lib/text.ts';
import { eventData } from './event.ts';
import { compose, linksOf } from './message.ts';
import { post } from './post.ts';
import { endsThread, SEND_TIMEOUT, type Sink, threadOf } from './sink.ts';

const EVENTS_API = 'https://events.pagerduty.com/v2/enqueue';
const RESOLVE = { event_action: 'resolve' };

function trigger(alert: Alert) {
  const message = compose(alert);
  return {
    event_action: 'trigger',
    payload: {
      summary: truncate(
        oneLine(`${message.title} in ${alert.pool ?? alert.cluster}. ${alert.summary}`),
        1024,
      ),
      source: alert.cluster,
      severity: alert.test ? 'info' : 'error',
      timestamp: alert.time,
      group: alert.pool ?? undefined,
      class: alert.cause?.kind,
      custom_details: eventData(alert),
    },
    links: linksOf(message),
  };
}

export const pagerduty: Sink = {
  async send(alert, settings, now) {
    const enqueue = (event: object, timeoutMs = SEND_TIMEOUT) => {
      const body = JSON.stringify({ routing_key: settings.routingKey, dedup_key: threadOf(alert), ...event });
      return post({ body, timeoutMs }, { ...settings, url: settings.url || EVENTS_API }, now);
    };
    if (endsThread(alert)) return enqueue(RESOLVE);
    if (!alert.test) return enqueue(trigger(alert));

    // Nothing else would ever close a sample. A trigger that got no answer may still have arrived.
    const opened = await enqueue(trigger(alert), SEND_TIMEOUT / 2);
    if (opened.outcome === 'rejected') return opened;
    const closed = await enqueue(RESOLVE, SEND_TIMEOUT / 2);
    if (opened.outcome !== 'delivered' || closed.outcome === 'delivered') return opened;
    return { ...closed, answer: `the sample is still open; resolve it in PagerDuty (${closed.answer})` };
  },
};
