import type { Verdict } from '../../contract.ts';
import { DAY, iso, MINUTE, SECOND } from '../../lib/time.ts';
import { gangOf } from '../owners/gangs.ts';
import type { IncidentRecord, MemberRecord } from '../records/alert.ts';
import { type Alert, messageId } from '../records/message.ts';
import type { Config, SinkConfig } from '../settings/types.ts';
import { isChat } from './filter.ts';

/** When an incident opens, is updated and resolves. */

export interface IncidentStats {
  count: number;
  reruns?: number;
  /** The latest few, newest first, but those that only a peer stopped come last. */
  pods: Verdict[];
  /** What is to be said of it now. */
  words?: Partial<Pick<Alert, 'cause' | 'summary' | 'hint' | 'action' | 'job' | 'team' | 'peers'>>;
  /** When the latest pod joined. */
  joinedAt?: number;
  /** One of its pods is well again. */
  recovered?: boolean;
  /** One of its pods is still stuck or lost, or the trouble of a pool or of podvigil goes on. */
  ongoing: boolean;
}

export interface IncidentContext {
  config: Config;
  sink: SinkConfig;
  silenced: boolean;
  /** For an incident that has no pods: its title, how long it must last to be announced, and how often it is checked. */
  condition?: { about: string; waitMs?: number; checkEveryMs: number };
  /** For a receiver that forgets, unless the last message is still on its way. */
  repeatEveryMs: number | undefined;
  now: number;
}

export const isActive = (
  incident: IncidentRecord | undefined,
): incident is IncidentRecord & { status: 'pending' | 'open' } =>
  incident?.status === 'pending' || incident?.status === 'open';

function isNodeAtFault({ cause, node, retryable }: Verdict): boolean {
  const kind = cause?.kind;
  const isOfNode =
    kind === 'node-lost' || kind === 'node-shutdown' || kind === 'node-fault' || kind === 'rejected';
  return node !== null && (isOfNode || (kind === 'evicted' && cause?.by === 'kubelet' && retryable));
}

/** By node where the node is at fault, otherwise by gang or owner, or by team and namespace for bare pods. */
export function scopeOf(verdict: Verdict): string {
  const { node, owner, namespace, labels, team } = verdict;
  if (isNodeAtFault(verdict)) return `node ${node}`;
  const whole = gangOf(namespace, { labels }) ?? owner;
  if (whole) return `${whole.kind} ${namespace}/${whole.name}`;
  return team === namespace ? `namespace ${namespace}` : `team ${team} in namespace ${namespace}`;
}

/** Pods of one cause and scope are still kept apart if they are different people's, or need different remedies. */
export function audienceOf(verdict: Verdict): unknown[] {
  const { team, namespace, retryable } = verdict;
  const scopeNamesTeam = team === namespace && !isNodeAtFault(verdict);
  return [...(scopeNamesTeam ? [] : [{ team }]), ...(retryable ? [{ retryable }] : [])];
}

export const LONGEST_MEMBERSHIP = 90 * DAY;

/** Even a very short `historyFor` must not end a member before its incident has counted it. */
export const memberLife = (historyFor: number): number => Math.max(historyFor, DAY);

/** An incident's count is the number of its members, so they are renewed while it lasts. Then `historyFor` holds. */
export function memberExpiry(
  { at, expiresAt }: MemberRecord,
  active: boolean,
  historyFor: number,
  now: number,
): number {
  if (!active) return Math.min(expiresAt, now + historyFor);
  const life = memberLife(historyFor);
  return expiresAt - now > life / 2
    ? expiresAt
    : Math.max(expiresAt, Math.min(now + life, at + LONGEST_MEMBERSHIP));
}

/** Each update waits twice as long as the last, so a long incident grows quiet. */
export const nextMessageAt = (
  { sent, openedAt }: IncidentRecord,
  { sink: { groupWait }, condition }: Pick<IncidentContext, 'sink' | 'condition'>,
): number =>
  sent
    ? sent.at + Math.min(15 * MINUTE, Math.max(groupWait, 5 * SECOND) * 2 ** (sent.messages - 1))
    : openedAt + (condition?.waitMs ?? groupWait);

/** When it will have been quiet for long enough to end. */
function quietAt(incident: IncidentRecord, { sink, now }: IncidentContext): number {
  if (!incident.condition) return incident.activeAt + sink.resolveAfter;
  return incident.ongoing ? Infinity : now;
}

/** There is something that the sink has not been told. */
function hasNews(incident: IncidentRecord, sink: SinkConfig): boolean {
  const { sent, ongoing, count } = incident;
  if (sent) return count > sent.count || (incident.reruns ?? 0) > (sent.reruns ?? 0);
  return incident.condition ? ongoing : count >= sink.minCount;
}

function nextAction(
  incident: IncidentRecord,
  context: IncidentContext,
): 'open' | 'update' | 'resolve' | 'drop' | 'wait' {
  const { sink, silenced, repeatEveryMs, now } = context;
  const { sent } = incident;
  const isOver = !incident.ongoing && quietAt(incident, context) <= now;
  if (sent && isOver) return 'resolve';
  const mayAnnounce = hasNews(incident, sink) && !silenced;
  if (mayAnnounce && nextMessageAt(incident, context) <= now) return sent ? 'update' : 'open';
  if (sent && repeatEveryMs && sent.at + repeatEveryMs <= now) return 'update';
  return isOver && !mayAnnounce ? 'drop' : 'wait';
}

function nextCheckAt(incident: IncidentRecord, context: IncidentContext): number {
  const { sink, silenced, repeatEveryMs, now } = context;
  const { sent, outgoing } = incident;
  const soon = now + 5 * SECOND;
  const endsAt = quietAt(incident, context);
  const at = Math.min(
    now + (context.condition?.checkEveryMs ?? Math.min(MINUTE, Math.max(SECOND, sink.resolveAfter))),
    endsAt > now ? endsAt : Infinity,
    // Should a crash come between deciding on a message and storing it for delivery.
    outgoing ? soon : Infinity,
    hasNews(incident, sink) ? Math.max(nextMessageAt(incident, context), silenced ? soon : now) : Infinity,
    sent && repeatEveryMs ? sent.at + repeatEveryMs : Infinity,
  );
  return Math.max(at, now + SECOND / 10);
}

/** Takes in a new count, and does what is due. */
export function advance(old: IncidentRecord, stats: IncidentStats, context: IncidentContext): IncidentRecord {
  const { now } = context;
  // It recovered at some point since the last count, so the quiet spell starts only now.
  const activeAt = stats.ongoing || old.ongoing ? now : Math.max(old.activeAt, stats.joinedAt ?? 0);
  const incident = { ...old, count: stats.count, reruns: stats.reruns, ongoing: stats.ongoing, activeAt };
  const action = nextAction(incident, context);
  if (action === 'drop') return close(incident, 'dropped', now);
  if (action === 'resolve') {
    // To a person, "Resolved" says that the job is well again.
    const endsUntold = (isChat(context.sink) && !incident.condition && !stats.recovered) || undefined;
    return { ...resolve(incident, stats, context), endsUntold };
  }
  const next =
    action === 'wait'
      ? incident
      : withMessage(incident, action === 'open' ? 'opened' : 'updated', stats, context);
  return { ...next, dueAt: nextCheckAt(next, context) };
}

type MessageContext = Pick<IncidentContext, 'config' | 'condition' | 'now'>;

export const resolve = (
  incident: IncidentRecord,
  stats: IncidentStats,
  context: MessageContext,
): IncidentRecord => close(withMessage(incident, 'resolved', stats, context), 'resolved', context.now);

/** It stays due until its last message is stored for delivery. */
const close = (incident: IncidentRecord, status: 'resolved' | 'dropped', now: number): IncidentRecord => ({
  ...incident,
  status,
  resolvedAt: now,
  dueAt: incident.outgoing ? now : undefined,
  expiresAt: now + DAY,
});

function withMessage(
  incident: IncidentRecord,
  status: 'opened' | 'updated' | 'resolved',
  stats: IncidentStats,
  { config, condition, now }: MessageContext,
): IncidentRecord {
  const { id, pool, scope, sent } = incident;
  const { words = {} } = stats;
  const sequence = (sent?.messages ?? 0) + 1;
  const cause = words.cause ?? incident.cause;
  const summary = words.summary ?? incident.summary;
  const page = condition ? (pool ? `pools/${pool}` : '') : `incidents/${id}`;
  const outgoing: Alert = {
    id: messageId(id, sequence),
    type: `dev.podvigil.incident.${status}`,
    time: iso(now),
    cluster: config.cluster,
    pool,
    incident: { id, status, scope, openedAt: iso(incident.openedAt) },
    thread: { id, sequence, role: status === 'resolved' ? 'resolve' : 'trigger' },
    job: words.job ?? null,
    team: words.team ?? null,
    peers: words.peers,
    condition: incident.condition && condition && { kind: incident.condition.kind, about: condition.about },
    cause,
    summary,
    action: words.action ?? null,
    hint: words.hint ?? null,
    count: stats.count,
    pods: stats.pods,
    link: config.publicUrl && `${config.publicUrl}/#/${page}`,
  };
  return {
    ...incident,
    status: 'open',
    cause,
    summary,
    outgoing,
    sent: {
      messages: sequence,
      reruns: stats.reruns,
      count: stats.count,
      at: now,
    },
  };
}
