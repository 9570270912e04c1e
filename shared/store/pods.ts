import { ownersInSummary } from '../domain/owners/links.ts';
import type { PodRecord, PodSummary } from '../domain/records/pod.ts';
import { createdAtOf, jobTextOf } from '../domain/records/pod.ts';
import { jobTimesOf } from '../domain/report/span.ts';
import type { PodName } from '../domain/snapshots/types.ts';
import type { IndexReader } from '../ports/changes.ts';
import { sortableTime } from '../ports/table.ts';
import type { IndexKeys } from './collection.ts';
import { Collection } from './collection.ts';
import type { StoreContext } from './context.ts';
import { idOf, timeIn } from './keys.ts';
import { cacheList, Query, summaryIn } from './query.ts';

/** A pod that has left its pool is listed under none. */
const live = (pool: string | null) => `live#${pool ?? ''}`;
const gone = (pool: string | null) => `gone#${pool ?? ''}`;
const missing = (pool: string) => `missing#${pool}`;
const named = ({ namespace, name }: PodName) => `named#${namespace}/${name}`;
const onNode = (node: string) => `on#${node}`;

/** Sorts after every time. */
const ALIVE = 'alive';

function indexKeys(record: PodRecord): IndexKeys {
  const { verdict, facts, dueAt, expiresAt } = record;
  if (!verdict) return { expiresAt };
  const { uid, namespace, name, node, labels, pool, state, cause, selectable } = verdict;
  const createdAt = createdAtOf(record);

  const summary: PodSummary = {
    uid,
    namespace,
    node,
    labels,
    state,
    cause: cause?.kind ?? null,
    name,
    createdAt,
    selectable,
    atRisk: verdict.risk !== null,
    job: jobTextOf(verdict),
    team: (verdict.team !== namespace && verdict.team) || undefined,
    work: verdict.work,
    reapAt: record.reap.decision?.dueAt ? Date.parse(record.reap.decision.dueAt) : undefined,
    times: !record.ended && /^(waiting|running)$/.test(verdict.work) ? jobTimesOf(record) : undefined,
    digest: facts.newest?.digest ?? '',
    ...ownersInSummary(facts, facts.newest?.pod),
  };
  if (facts.placeholder)
    return {
      list: pool ? { partition: missing(pool), sort: `${namespace} ${name} ${uid}`, summary } : undefined,
      dueAt,
      expiresAt,
    };
  const goneAt = state === 'gone' ? sortableTime(Date.parse(verdict.since)) : undefined;
  return {
    list: goneAt
      ? { partition: gone(pool), sort: `${goneAt}#${uid}`, summary }
      : { partition: live(pool), sort: `${namespace} ${name} ${uid}`, summary },
    name: { partition: named(verdict), sort: `${sortableTime(createdAt)}#${uid}` },
    node: node ? { partition: onNode(node), sort: `${goneAt ?? ALIVE}#${uid}` } : undefined,
    dueAt,
    expiresAt,
  };
}

/** Pods, by UID. */
export const podStore = (context: StoreContext) =>
  Object.assign(new Collection(context, { kind: 'pod', hasChangeFeed: true, indexKeys }), {
    /** The pods of a pool that exist, by namespace and name. */
    liveIn: (pool: string | null) => new Query(context, 'list', live(pool), summaryIn<PodSummary>),
    cacheLiveIn: <T>(pool: string, toValue: (pod: PodSummary) => T, onChange: IndexReader<T>['onChange']) =>
      cacheList(context, 'pod', live(pool), toValue, { onChange }),
    /** The placeholders for the pods of a pool that cannot be created. */
    missingIn: (pool: string) => new Query(context, 'list', missing(pool), summaryIn<PodSummary>),
    /** Newest first. */
    goneSince: (pool: string | null, since?: number) =>
      new Query(
        context,
        'list',
        gone(pool),
        (entry) => ({ ...summaryIn<PodSummary>(entry), goneAt: timeIn(entry) }),
        { since, newestFirst: true },
      ),
    /** The UIDs of the pods that bear or bore a name, newest first. */
    named: (pod: PodName) => new Query(context, 'name', named(pod), idOf, { newestFirst: true }),
    /** The UIDs of a node's pods, with those that went after `since`. */
    onNode: (node: string, since: number) => new Query(context, 'node', onNode(node), idOf, { since }),
  });
