import { isWell } from '../../../shared/domain/alerts/pod-thread.ts';
import type { Alert } from '../../../shared/domain/records/message.ts';
import { isResolve } from '../../../shared/domain/records/message.ts';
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

/** What the messages about one problem have in common. */
export const threadOf = ({ incident, pods, id }: Alert): string => incident?.id ?? pods[0]?.uid ?? id;

export const endsThread = (alert: Alert): boolean =>
  isResolve(alert) || (!alert.incident && alert.pods.some(isWell));
