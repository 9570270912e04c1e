import type { Cause, DeliverySummary, IncidentSummary, Verdict } from '../../contract.ts';
import { iso, isoOrNull } from '../../lib/time.ts';
import type { Alert, ConditionKind } from './message.ts';

/** The latest incident of one sink, pool, cause and scope. */
export interface IncidentRecord {
  id: string;
  sink: string;
  /** Its sink keeps an alert open until it is told otherwise, or may. */
  pages?: true;
  pool: string | null;
  scope: string;
  cause: Cause;
  summary: string;
  /** Set for an incident that has no pods, and lasts while this holds. */
  condition?: { kind: ConditionKind; subject: string };
  status: IncidentSummary['status'] | 'dropped';
  openedAt: number;
  /** The last time a pod joined or was found still in trouble. */
  activeAt: number;
  /** At the last count, one of its pods was still stuck or lost. */
  ongoing: boolean;
  count: number;
  /** How many of its pods' jobs were run again. */
  reruns?: number;
  sent?: { messages: number; count: number; reruns?: number; at: number };
  /** A message that is decided on and not yet handed to delivery. */
  outgoing?: Alert;
  /** Its last message only closes it in the log. */
  endsUntold?: true;
  resolvedAt?: number;
  dueAt?: number;
  expiresAt?: number;
}

export interface MemberRecord {
  sequence: number;
  at: number;
  verdict: Verdict;
  action: string | null;
  /** What was said when its job was run again. */
  rerun?: string;
  /** Its cause was corrected before the incident was announced. */
  withdrawn?: true;
  expiresAt: number;
}

export interface IncidentLogRecord {
  incident: IncidentSummary;
  expiresAt: number;
}

export interface DeliveryRecord {
  sink: string;
  alert: Alert;
  status: DeliverySummary['status'];
  attempts: number;
  createdAt: number;
  giveUpAt: number;
  answer?: string;
  dueAt?: number;
  expiresAt: number;
}

export const summarize = ({
  alert,
  sink,
  status,
  attempts,
  createdAt,
  dueAt,
  answer,
}: DeliveryRecord): DeliverySummary => ({
  id: alert.id,
  sink,
  type: alert.type,
  summary: alert.summary,
  status,
  attempts,
  createdAt: iso(createdAt),
  nextAttemptAt: isoOrNull(dueAt),
  answer: answer ?? null,
});

/** For each sink, by name, the last time that an alert would not go through. */
export interface UndeliveredRecord {
  sinks: Record<string, { at: number; answer: string; gaveUp: number }>;
}
