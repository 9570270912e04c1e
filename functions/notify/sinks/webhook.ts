import { createHmac } from 'node:crypto';
import { SECOND } from '../../../shared/lib/time.ts';
import { cloudEvent } from './event.ts';
import { post } from './post.ts';
import type { Sink } from './sink.ts';

/** Standard Webhooks. While a secret is rotated there are several, and each signs. */
export const signatures = (secrets: string, id: string, timestamp: string, body: string): string =>
  secrets
    .trim()
    .split(/\s+/)
    .map((secret) => Buffer.from(secret.replace(/^whsec_/, ''), 'base64'))
    .map((key) => `v1,${createHmac('sha256', key).update(`${id}.${timestamp}.${body}`).digest('base64')}`)
    .join(' ');

export const webhook: Sink = {
  send(alert, settings, now) {
    const body = cloudEvent(alert);
    const timestamp = String(Math.floor(now / SECOND));
    const headers = {
      'content-type': 'application/cloudevents+json; charset=utf-8',
      'webhook-id': alert.id,
      'webhook-timestamp': timestamp,
      ...(settings.secret && { 'webhook-signature': signatures(settings.secret, alert.id, timestamp, body) }),
    };
    return post({ body, headers }, settings, now);
  },
};
