/** A sink gives an alert one receiver's shape and makes one attempt to send it. Retrying is the caller's job. */

import type { SinkType } from '../../../shared/domain/settings/types.ts';
import { alertmanager } from './alertmanager.ts';
import { discord } from './discord.ts';
import { pagerduty } from './pagerduty.ts';
import type { Sink } from './sink.ts';
import { slack } from './slack.ts';
import { teams } from './teams.ts';
import { webhook } from './webhook.ts';

const OVER_HTTP = { webhook, slack, discord, teams, pagerduty, alertmanager };

/** The AWS clients are slow to import, so only a config that uses one pays for it. */
export async function loadSink(type: SinkType): Promise<Sink> {
  if (type === 'sns') return (await import('./sns.ts')).sns;
  if (type === 'eventbridge') return (await import('./eventbridge.ts')).eventbridge;
  return OVER_HTTP[type];
}
