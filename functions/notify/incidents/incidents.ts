import { randomUUID } from 'node:crypto';
import type { Verdict } from '../../../shared/contract.ts';
import { isInScope, isPager, rootKindOf } from '../../../shared/domain/alerts/filter.ts';
import {
  advance,
  audienceOf,
  isActive,
  LONGEST_MEMBERSHIP,
  memberLife,
  nextMessageAt,
  resolve,
  scopeOf,
} from '../../../shared/domain/alerts/incident.ts';
import { brakeOn } from '../../../shared/domain/pauses.ts';
import type { IncidentRecord } from '../../../shared/domain/records/alert.ts';
import type { ConditionKind } from '../../../shared/domain/records/message.ts';
import { messageId } from '../../../shared/domain/records/message.ts';
import type { PendingNotification } from '../../../shared/domain/records/pod.ts';
import type { SinkConfig } from '../../../shared/domain/settings/types.ts';
import { toCause } from '../../../shared/domain/verdict/outcome.ts';
import { forEachLimited } from '../../../shared/lib/concurrency.ts';
import { digest } from '../../../shared/lib/digest.ts';
import { DAY, earliest, iso, isoOrNull, SECOND } from '../../../shared/lib/time.ts';
import { RELOADS_SPREAD_WITHIN, storeAlert } from '../../../shared/services/deliveries.ts';
import type { Deps } from '../../../shared/services/deps.ts';
import { readBrakes } from '../../../shared/services/pauses.ts';
import { editAndSchedule } from '../../../shared/services/tasks.ts';
import type { Edit } from '../../../shared/store/collection.ts';
import { CONDITIONS } from '../conditions/all.ts';
import type { AlertCondition } from '../conditions/condition.ts';
import { loadSink } from '../sinks/load.ts';
import { statsOf, updateExpiry } from './stats.ts';

/**
 * An incident has one item for each of its pods, and its count is the number of those, so no repeat or crash
 * counts a pod twice. Joining and closing both write the incident itself: a pod that arrives as it closes
 * loses that race, tries again, and opens the next.
 */

type Subject = Pick<IncidentRecord, 'pool' | 'scope' | 'cause' | 'summary' | 'condition'>;

/** Where a pod belongs. One that a peer's failure stopped goes with that peer, if the sink hears of the peer too. */
async function placeOf({ store }: Deps, sink: SinkConfig, verdict: Verdict) {
  const kind = rootKindOf(verdict);
  const peerUid = verdict.cause?.peer?.uid;
  const peer = peerUid ? (await store.pods.get(peerUid))?.verdict : undefined;
  const root = peer && peer.cause?.kind === kind && isInScope(sink, peer) ? peer : verdict;
  const [pool, scope] = [root.pool, scopeOf(root)];
  return { key: digest(sink.name, pool, kind, scope, ...audienceOf(root)), pool, scope };
}

async function begin(
  deps: Deps,
  previous: IncidentRecord | undefined,
  sink: SinkConfig,
  subject: Subject,
): Promise<IncidentRecord> {
  if (previous?.outgoing) await enqueueDelivery(deps, previous);
  const now = deps.clock.now();
  return {
    id: `inc_${digest(randomUUID())}`,
    sink: sink.name,
    ...subject,
    status: 'pending',
    openedAt: now,
    activeAt: now,
    ongoing: false,
    count: 0,
    dueAt: now + sink.groupWait,
  };
}

const edit = async (deps: Deps, key: string, change: Edit<IncidentRecord>) =>
  (await editAndSchedule(deps, 'incident', key, change)).after;

export async function joinIncident(
  deps: Deps,
  sink: SinkConfig,
  { type, verdict, fresh, sequence, action }: PendingNotification,
): Promise<void> {
  const { cause, summary, uid } = verdict;
  if (!cause) return;
  // A sink that takes only some states may be hearing of this pod for the first time.
  const mayJoin = fresh || (type === 'state' && sink.states !== undefined);
  const { key, ...place } = await placeOf(deps, sink, verdict);
  const subject = { ...place, cause: cause.peer ? toCause({ kind: cause.peer.kind }) : cause, summary };
  for (;;) {
    const incident = await edit(deps, key, (old) =>
      isActive(old) || !mayJoin ? undefined : begin(deps, old, sink, subject),
    );
    if (!isActive(incident)) return;
    const now = deps.clock.now();
    await deps.store.members.update(`${incident.id}|${uid}`, (member) => {
      const at = mayJoin ? now : member?.at;
      const rerun = (type === 'rerun' && action) || member?.rerun;
      const isNewer = sequence > (member?.sequence ?? 0);
      return at !== undefined && isNewer
        ? { sequence, at, verdict, action, rerun, expiresAt: now + memberLife(deps.config.historyFor) }
        : undefined;
    });
    if (!mayJoin && type !== 'rerun') return;

    const isSame = (record: IncidentRecord | undefined): record is IncidentRecord =>
      isActive(record) && record.id === incident.id;
    const touched = await edit(deps, key, (old) =>
      isSame(old)
        ? {
            ...old,
            activeAt: Math.max(old.activeAt, now),
            dueAt: earliest(old.dueAt, Math.max(now, nextMessageAt(old, { sink }))),
          }
        : undefined,
    );
    if (isSame(touched)) return;
  }
}

/** A cause that is corrected within `groupWait` is never announced. */
export async function withdrawFromIncident(
  deps: Deps,
  sink: SinkConfig,
  verdict: Verdict,
  sequence: number,
): Promise<void> {
  const { store } = deps;
  const incident = await store.incidents.get((await placeOf(deps, sink, verdict)).key);
  if (incident?.status !== 'pending') return;
  await store.members.update(`${incident.id}|${verdict.uid}`, (member) =>
    member && member.sequence < sequence ? { ...member, sequence, withdrawn: true } : undefined,
  );
}

const LOOK_FOR_CONDITIONS_EVERY = 5 * SECOND;

/** Begins an incident for each condition that holds. It is checked from then on, and announced if it lasts. */
export async function raiseConditions(deps: Deps): Promise<number | undefined> {
  const { config, clock } = deps;
  for (const [kind, condition] of Object.entries(CONDITIONS) as [ConditionKind, AlertCondition][])
    await forEachLimited(await condition.subjects(deps), 8, async (subject) => {
      const sinks = config.alerts.filter((sink) => condition.wantedBy(sink, subject, config));
      const found = sinks.length > 0 ? await condition.check(deps, subject, false) : undefined;
      if (!found?.ongoing) return;
      const { key, ...place } = condition.describe(subject);
      const about = { ...place, summary: found.words?.summary ?? '', condition: { kind, subject } };
      for (const sink of sinks)
        await edit(deps, digest(sink.name, ...key), (old) =>
          isActive(old) ? undefined : begin(deps, old, sink, about),
        );
    });
  return config.alerts.length > 0 ? clock.now() + LOOK_FOR_CONDITIONS_EVERY : undefined;
}

export async function checkIncident(deps: Deps, key: string): Promise<number | undefined> {
  const { config, store, clock } = deps;
  let { after: incident } = await store.incidents.update(key, async (old) => {
    if (!isActive(old) || (old.dueAt ?? 0) > clock.now() || old.outgoing) return undefined;
    const sink = config.alerts.find(({ name }) => name === old.sink);
    if (!sink) return withoutSink(deps, old);
    const [stats, silences, repeatEveryMs] = await Promise.all([
      statsOf(deps, old),
      readBrakes(deps, 'alerts'),
      repeatIntervalOf(deps, old, sink),
    ]);
    return advance({ ...old, pages: isPager(sink) || undefined }, stats, {
      config,
      sink,
      condition: old.condition && CONDITIONS[old.condition.kind],
      silenced: brakeOn(silences, old.pool) !== undefined,
      repeatEveryMs,
      now: clock.now(),
    });
  });
  if (incident?.outgoing) incident = await handOver(deps, key, incident);
  if (isActive(incident)) return incident.dueAt;
  if (incident)
    for await (const member of store.members.children(incident.id))
      await updateExpiry(deps, incident, member);
  return undefined;
}

async function withoutSink(deps: Deps, incident: IncidentRecord): Promise<IncidentRecord> {
  const { store, clock, config, liveConfig } = deps;
  const now = clock.now();
  const isRemovedPager = liveConfig.removedPagers.has(incident.sink);
  if (!isRemovedPager && now < incident.openedAt + RELOADS_SPREAD_WITHIN)
    return { ...incident, dueAt: now + 5 * SECOND };
  if (incident.sent && (isRemovedPager || incident.pages)) {
    const condition = incident.condition && CONDITIONS[incident.condition.kind];
    return resolve(incident, await statsOf(deps, incident), { config, condition, now });
  }
  await store.incidentLog.update(
    incident.id,
    (old) =>
      old && {
        incident: { ...old.incident, status: 'resolved', resolvedAt: iso(now) },
        expiresAt: now + config.historyFor,
      },
  );
  return { ...incident, status: 'dropped', dueAt: undefined, expiresAt: now + DAY };
}

async function handOver(
  deps: Deps,
  key: string,
  incident: IncidentRecord,
): Promise<IncidentRecord | undefined> {
  await enqueueDelivery(deps, incident);
  const handed = incident.outgoing?.id;
  const { after } = await deps.store.incidents.update(key, (old) =>
    old?.outgoing && old.outgoing.id === handed
      ? { ...old, outgoing: undefined, dueAt: isActive(old) ? old.dueAt : undefined }
      : undefined,
  );
  return after;
}

async function repeatIntervalOf(
  { store }: Deps,
  { id, sent }: IncidentRecord,
  sink: SinkConfig,
): Promise<number | undefined> {
  const { repeatEveryMs } = await loadSink(sink.type);
  if (!repeatEveryMs || !sent) return repeatEveryMs;
  return (await store.deliveries.get(messageId(id, sent.messages)))?.status === 'pending'
    ? undefined
    : repeatEveryMs;
}

async function enqueueDelivery(deps: Deps, incident: IncidentRecord): Promise<void> {
  const { id, sink, pool, scope, cause, summary, count, outgoing, openedAt, resolvedAt } = incident;
  if (!outgoing) return;
  if (!incident.endsUntold) await storeAlert(deps, sink, outgoing);
  const status = isActive(incident) ? 'open' : 'resolved';
  await deps.store.incidentLog.update(id, (old) =>
    old?.incident.status === 'resolved'
      ? undefined
      : {
          incident: {
            id,
            sink,
            pool,
            scope,
            cause,
            summary,
            count,
            status,
            openedAt: iso(openedAt),
            resolvedAt: isoOrNull(resolvedAt),
          },
          expiresAt: deps.clock.now() + (status === 'open' ? LONGEST_MEMBERSHIP : deps.config.historyFor),
        },
  );
}
