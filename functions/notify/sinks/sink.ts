import type { Alert } from '../../../shared/domain/alerts/alert.ts';
import type { SinkConfig } from '../../../shared/domain/settings/types.ts';
import { SECOND } from '../../../shared/lib/time.ts';

/** How one attempt went. */
export interface SendResult {
  outcome: 'delivered' | 'retry' | 'rejected';
  /** The receiver's answer, or why there was none: one short line, with no URL or secret in it. */
  answer: string;
  retryAfterMs?: number;
}

export interface Sink {
  /** Ends within `SEND_TIMEOUT` and never throws. The settings are valid, with their secrets filled in. */
  send(alert: Alert, settings: SinkConfig, now: number): Promise<SendResult>;
  /** For a receiver that forgets: how often an open incident is sent again, as an update. */
  repeatEveryMs?: number;
}

export const SEND_TIMEOUT = 10 * SECOND;
