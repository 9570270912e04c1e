import type { DeliverySummary } from '../contract.ts';
import type {
  DeliveryRecord,
  HistoryRecord,
  HistorySummary,
  IncidentLogRecord,
  IncidentRecord,
  LeaseCount,
  LeasesRecord,
  NodeRecord,
  NodeSummary,
  PodRecord,
  PodSummary,
} from '../domain/records.ts';
import { DAY, iso, isoOrNull } from '../lib/time.ts';
import { sortableTime } from '../ports/table.ts';
import type { IndexSpec } from './collection.ts';

/** Where each kind of record is indexed. */

export const PARTITIONS = {
  /** A pod that has left its pool is filed under none. */
  live: (pool: string | null) => `live#${pool ?? ''}`,
  gone: (pool: string | null) => `gone#${pool ?? ''}`,
  named: (namespace: string, name: string) => `named#${namespace}/${name}`,
  onNode: (node: string) => `on#${node}`,
  leased: (pool: string) => `leased#${pool}`,
  nodes: 'nodes',
  history: 'history',
  incidents: 'incidents',
  deliveries: 'deliveries',
  due: 'due',
};

/** Sorts after every time. */
const ALIVE = 'alive';

export const createdAtOf = ({ facts }: PodRecord): number =>
  facts.newest?.pod.createdAt ??
  Math.min(facts.newest?.at ?? facts.tombstone?.at ?? 0, ...facts.events.map(({ firstAt }) => firstAt));

export const pods: IndexSpec<PodRecord> = {
  kind: 'pod',
  followed: true,
  file(record) {
    const { verdict, facts, dueAt, expiresAt } = record;
    if (!verdict) return { expiresAt };
    const { uid, namespace, name, node, labels, pool, state, cause, selectable } = verdict;
    const createdAt = createdAtOf(record);
    const brief: PodSummary = {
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
      digest: facts.newest?.digest ?? '',
    };
    const goneAt = state === 'gone' ? sortableTime(Date.parse(verdict.since)) : undefined;
    return {
      list: goneAt
        ? { partition: PARTITIONS.gone(pool), sort: `${goneAt}#${uid}`, brief }
        : { partition: PARTITIONS.live(pool), sort: `${namespace} ${name} ${uid}`, brief },
      name: { partition: PARTITIONS.named(namespace, name), sort: `${sortableTime(createdAt)}#${uid}` },
      node: node ? { partition: PARTITIONS.onNode(node), sort: `${goneAt ?? ALIVE}#${uid}` } : undefined,
      dueAt,
      expiresAt,
    };
  },
};

export const nodes: IndexSpec<NodeRecord> = {
  kind: 'node',
  file({ facts: { name, newest }, dueAt, expiresAt }) {
    const brief: NodeSummary | undefined = newest?.node && {
      name,
      digest: newest.digest,
      down: newest.node.ready?.holds === false,
    };
    return { list: brief && { partition: PARTITIONS.nodes, sort: name, brief }, dueAt, expiresAt };
  },
};

export const history: IndexSpec<HistoryRecord> = {
  kind: 'history',
  file({ at, event, pod, expiresAt }) {
    const { uid, namespace, node, labels, pool, state, cause } = pod;
    const brief: HistorySummary = {
      uid,
      namespace,
      node,
      labels,
      pool,
      state,
      cause: cause?.kind ?? null,
      event,
    };
    return {
      list: {
        partition: PARTITIONS.history,
        sort: `${sortableTime(Date.parse(at))}#${uid}#${event}#${state}`,
        brief,
      },
      expiresAt,
    };
  },
};

export const leases: IndexSpec<LeasesRecord> = {
  kind: 'leases',
  followed: true,
  file({ pod, pool, holds, protection, writtenAt }) {
    const all = Object.values(holds);
    const brief: LeaseCount = { leases: all.filter(({ broken }) => !broken).length };
    const nextExpiry = all.length > 0 ? Math.min(...all.map(({ expiresAt }) => expiresAt)) : undefined;
    const dueAt = protection === 'owed' ? writtenAt : nextExpiry;
    return {
      list: brief.leases > 0 ? { partition: PARTITIONS.leased(pool), sort: pod.uid, brief } : undefined,
      dueAt,
      expiresAt: dueAt === undefined ? writtenAt + DAY : undefined,
    };
  },
};

export const incidents: IndexSpec<IncidentRecord> = {
  kind: 'incident',
  file: ({ dueAt, expiresAt }) => ({ dueAt, expiresAt }),
};

export const incidentLog: IndexSpec<IncidentLogRecord> = {
  kind: 'incident-log',
  file: ({ incident, expiresAt }) => ({
    list: {
      partition: PARTITIONS.incidents,
      sort: `${sortableTime(Date.parse(incident.openedAt))}#${incident.id}`,
      brief: incident,
    },
    expiresAt,
  }),
};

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

export const deliveries: IndexSpec<DeliveryRecord> = {
  kind: 'delivery',
  file: (record) => ({
    list: {
      partition: PARTITIONS.deliveries,
      sort: `${sortableTime(record.createdAt)}#${record.alert.id}`,
      brief: summarize(record),
    },
    dueAt: record.dueAt,
    expiresAt: record.expiresAt,
  }),
};

export const expiring = <T extends { expiresAt: number }>(kind: string): IndexSpec<T> => ({
  kind,
  file: ({ expiresAt }) => ({ expiresAt }),
});
