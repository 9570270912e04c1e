import type { Verdict } from '../../contract.ts';
import { DAY, earliest, iso, MINUTE, SECOND } from '../../lib/time.ts';
import type { IncidentRecord } from '../records.ts';
import type { Config, SinkConfig } from '../settings/types.ts';
import { type Alert, messageId } from './alert.ts';

/** When an incident opens, is updated and resolves. Pure. */

export interface IncidentStats {
  count: number;
  /** The latest few, newest first. */
  pods: Verdict[];
  action: string | null;
  /** When the latest pod joined. */
  joinedAt?: number;
  /** One of its pods is still stuck or lost, or podvigil's own trouble goes on. */
  ongoing: boolean;
}

export interface IncidentContext {
  config: Config;
  sink: SinkConfig;
  silenced: boolean;
  /** For a receiver that forgets, unless the last message is still on its way. */
  repeatEveryMs: number | undefined;
  now: number;
}

const SELF_HINTS = {
  watcher: 'Check the API server, the network and the credentials: podvigil doctor',
  reaper:
    'Dead pods are kept meanwhile. The breaker ends by itself; podvigil reap resume ends a pause by an operator.',
};

export const isActive = (
  incident: IncidentRecord | undefined,
): incident is IncidentRecord & { status: 'pending' | 'open' } =>
  incident?.status === 'pending' || incident?.status === 'open';

/** By node where the node is at fault, otherwise by owner, or by namespace for bare pods. */
export function scopeOf({ cause, node, owner, namespace, retryable }: Verdict): string {
  const kind = cause?.kind;
  const nodeAtFault =
    kind === 'node-lost' ||
    kind === 'node-shutdown' ||
    kind === 'rejected' ||
    (kind === 'evicted' && cause?.by === 'kubelet' && retryable);
  if (nodeAtFault && node) return `node ${node}`;
  return owner ? `${owner.kind} ${namespace}/${owner.name}` : `namespace ${namespace}`;
}

/** Each update waits twice as long as the last, so a long incident grows quiet. */
export const nextMessageAt = ({ sent, openedAt }: IncidentRecord, { groupWait }: SinkConfig): number =>
  sent
    ? sent.at + Math.min(15 * MINUTE, Math.max(groupWait, 5 * SECOND) * 2 ** sent.updates)
    : openedAt + groupWait;

export function advance(
  old: IncidentRecord,
  stats: IncidentStats,
  circumstances: IncidentContext,
): IncidentRecord {
  const { sink, silenced, repeatEveryMs, now } = circumstances;
  // It recovered at some point since the last count, so the quiet spell starts only now.
  const activeAt = stats.ongoing || old.ongoing ? now : Math.max(old.activeAt, stats.joinedAt ?? 0);
  const incident = { ...old, count: stats.count, ongoing: stats.ongoing, activeAt };
  const quietAt = old.self ? (stats.ongoing ? Infinity : now) : activeAt + sink.resolveAfter;
  const isOver = !stats.ongoing && quietAt <= now;
  const { sent } = old;
  const hasNews = sent ? stats.count > sent.count : old.self ? stats.ongoing : stats.count >= sink.minCount;

  let next = incident;
  if (sent && isOver) return close(tell(incident, 'resolved', stats, circumstances), 'resolved', now);
  if (hasNews && !silenced && nextMessageAt(old, sink) <= now)
    next = tell(incident, sent ? 'updated' : 'opened', stats, circumstances);
  else if (sent && repeatEveryMs && sent.at + repeatEveryMs <= now)
    next = tell(incident, 'updated', stats, circumstances);
  else if (isOver && !(hasNews && !silenced)) return close(incident, 'dropped', now);

  const stillToTell = hasNews && next === incident;
  const dueAt = earliest(
    now + (old.self ? 5 * SECOND : Math.min(MINUTE, Math.max(SECOND, sink.resolveAfter))),
    quietAt > now ? quietAt : undefined,
    // Should a crash come between deciding on a message and handing it over.
    next.outgoing ? now + 5 * SECOND : undefined,
    stillToTell ? Math.max(nextMessageAt(old, sink), silenced ? now + 5 * SECOND : now) : undefined,
    next.sent && repeatEveryMs ? next.sent.at + repeatEveryMs : undefined,
  );
  return { ...next, dueAt: Math.max(dueAt ?? now, now + SECOND / 10) };
}

/** It stays due until its last message is handed over. */
const close = (incident: IncidentRecord, status: 'resolved' | 'dropped', now: number): IncidentRecord => ({
  ...incident,
  status,
  resolvedAt: now,
  dueAt: incident.outgoing ? now : undefined,
  expiresAt: now + DAY,
});

function tell(
  incident: IncidentRecord,
  status: 'opened' | 'updated' | 'resolved',
  stats: IncidentStats,
  { config, now }: IncidentContext,
): IncidentRecord {
  const { id, pool, scope, self, sent } = incident;
  const [latest] = stats.pods;
  const sequence = (sent?.messages ?? 0) + 1;
  const cause = latest?.cause ?? incident.cause;
  const summary = latest?.summary ?? incident.summary;
  const outgoing: Alert = {
    id: messageId(id, sequence),
    type: `dev.podvigil.incident.${status}`,
    time: iso(now),
    cluster: config.cluster,
    pool,
    incident: { id, status, sequence, scope, openedAt: iso(incident.openedAt) },
    cause,
    summary,
    action: stats.action,
    hint: self ? SELF_HINTS[self] : (latest?.hint ?? null),
    count: stats.count,
    pods: stats.pods,
    link: config.publicUrl && `${config.publicUrl}/#/${pool ? `?pool=${pool}&cause=${cause.kind}` : ''}`,
  };
  return {
    ...incident,
    status: 'open',
    cause,
    summary,
    outgoing,
    sent: { messages: sequence, updates: sent ? sent.updates + 1 : 0, count: stats.count, at: now },
  };
}
