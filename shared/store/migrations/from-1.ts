/**
 * Turns a record of format 1 into one of format 2, as it is read. No Lambda role may scan, so a record is rewritten
 * only by its next write. The earliest records of format 1 lack some fields that later ones have.
 */

import type { Work } from '../../contract.ts';
import { projectLabels } from '../../domain/facts/project-pod.ts';
import { runnerOf } from '../../domain/runners/all.ts';
import { maskStored } from '../../domain/secrets/stored.ts';
import type { Json } from '../../lib/json.ts';
import { array, isObject, object, objects } from '../../lib/json.ts';
import { earliest } from '../../lib/time.ts';

const mapped = (value: unknown, change: (item: Json) => unknown) =>
  Array.isArray(value) ? objects(value).map(change) : undefined;

/** As far as a verdict shows it. A pod that still exists is soon judged again from its facts. */
function workIn({ state, cause, labels, job, startedAt, retryable }: Json): Work {
  const { kind } = object(cause);
  const runner = runnerOf(projectLabels(labels));
  const hadJob = runner && (!runner.hasJob || isObject(job));
  if (/^(starting|ready|unready|stuck)$/.test(String(state)))
    return !hadJob ? 'none' : startedAt || state === 'ready' ? 'running' : 'waiting';
  if (kind === 'completed') return runner?.hidesResult ? 'ended' : 'succeeded';
  // A tool's own delete on a node that had had notice was taken for an eviction.
  if (!hadJob || kind === 'deleted' || kind === 'unknown' || (runner.readDelete && kind === 'evicted'))
    return 'unknown';
  if (/^(image-pull|config-error|volume|unschedulable|start-error|rejected)$/.test(String(kind)))
    return 'not-started';
  return retryable || kind === 'peer-failed' ? 'interrupted' : 'failed';
}

function verdict(value: unknown): Json | undefined {
  if (!isObject(value)) return undefined;
  const work = workIn(value);
  return {
    job: null,
    image: null,
    startedAt: null,
    requests: null,
    ...value,
    team: value.team ?? value.namespace,
    work,
    retryable: value.retryable && !(work === 'unknown' && runnerOf(projectLabels(value.labels))?.readDelete),
  };
}

const ABOUT = {
  self: 'podvigil itself',
  shortage: 'too few selectable pods',
  suspect: 'a node is suspected of killing runners',
};

function alert(value: unknown): Json | undefined {
  if (!isObject(value)) return undefined;
  const { shortage, suspect, incident, thread, ...rest } = value;
  const pods = mapped(value.pods, verdict);
  if (!isObject(incident)) {
    const { notice, ...place } = object(thread ?? { id: value.id, sequence: 1, role: 'event' });
    return { ...rest, pods, thread: { ...place, notification: notice } };
  }
  const { sequence, ...about } = incident;
  const kind = shortage ? 'shortage' : suspect ? 'suspect' : value.pool === null ? 'self' : undefined;
  return {
    job: null,
    team: null,
    ...rest,
    pods,
    incident: about,
    thread: { id: incident.id, sequence, role: incident.status === 'resolved' ? 'resolve' : 'trigger' },
    condition: kind && { kind, about: ABOUT[kind] },
  };
}

/** Format 1 kept the reaper's answer, which has what was done about the decision worked in. */
function reap({ answer, intent, ...progress }: Json): Json {
  const { decision, reason, dueAt } = object(answer);
  const plain = String(reason).replace(` ${object(progress.delayed).reason}`, '');
  return {
    ...progress,
    intent: isObject(intent) ? { ...intent, verdict: verdict(intent.verdict) } : undefined,
    decision: answer && { decision: decision === 'reaped' ? 'keep' : decision, reason: plain, dueAt },
  };
}

function pod({ vouchedAt, notices, counted, log, ownerEvent, death, ...rest }: Json): Json {
  const { cause, owedFrom } = object(ownerEvent);
  return {
    ...rest,
    verdict: verdict(rest.verdict),
    confirmedAt: vouchedAt,
    notifications: mapped(notices, (each) => ({
      ...each,
      verdict: verdict(each.verdict),
      replaces: verdict(each.replaces),
    })),
    countedAs: counted,
    ended: death,
    reap: reap(object(rest.reap)),
    log: log && (log === 'owed' ? 'pending' : 'done'),
    logOf: rest.logOf ?? (log && 'failure'),
    ownerEvent: ownerEvent && { cause, dueAt: owedFrom },
  };
}

/** A broken lease stays among the slots until its time is up, where its holder can still hear why it broke. */
function slots({ holds, hasJob, protection, reviewAt, brokenMs, ...rest }: Json): Json {
  const leases = objects(Object.values(object(holds)));
  const first = (field: string) => earliest(...leases.map((lease) => Number(lease[field])));
  return {
    ...rest,
    leases: holds,
    leasedSince: first('grantedAt'),
    hasUnclaimedMarks: protection ? true : undefined,

    dueAt: protection ? rest.writtenAt : first('expiresAt'),
  };
}

function incident({ self, shortage, suspect, ...rest }: Json): Json {
  const [kind, subject] = self
    ? ['self', self]
    : suspect
      ? ['suspect', suspect]
      : shortage
        ? ['shortage', rest.pool]
        : [];
  // Whether its sink pages was not stored. Until a check has seen the sink, its resolve must not be dropped.
  return { ...rest, pages: true, outgoing: alert(rest.outgoing), condition: kind && { kind, subject } };
}

const BY_KIND: Record<string, (record: Json) => Json> = {
  pod,
  leases: slots,
  lease: (lease) => ({ ...lease, ended: lease.ended && 'released' }),
  history: ({ counted, ...entry }) => ({
    ...entry,
    pod: verdict(entry.pod),
    mayLackDeath: counted ? undefined : true,
  }),
  incident,
  member: (member) => ({ ...member, verdict: verdict(member.verdict) }),
  delivery: (delivery) => ({ ...delivery, alert: alert(delivery.alert) }),
  status: ({ beat, firstBeatAt, ...status }) => ({
    ...status,
    heartbeat: beat,
    firstHeartbeatAt: firstBeatAt,
  }),
  // Only deaths were counted, so they are all that is known to have finished.
  totals: ({ totals, ...rest }) => ({
    ...rest,
    totals: array(totals).map((total) => [...array(total), array(total)[3], 0]),
  }),
  budget: ({ maxPerMinute, ...budget }) => budget,
  // The list brings the pods' marks, and has `finish-1.ts` run.
  watcher: (watcher) => ({
    ...watcher,
    checkpoint: watcher.checkpoint && { ...object(watcher.checkpoint), incomplete: true },
  }),
};

export function fromFormat1(kind: string, body: unknown): unknown {
  const masked = maskStored(body);
  return BY_KIND[kind]?.(object(masked)) ?? masked;
}
