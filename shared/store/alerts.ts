import type { DeliverySummary, IncidentSummary } from '../contract.ts';
import type { DeliveryRecord, IncidentLogRecord } from '../domain/records/alert.ts';
import { summarize } from '../domain/records/alert.ts';
import { sortableTime } from '../ports/table.ts';
import type { IndexKeys } from './collection.ts';
import { Collection } from './collection.ts';
import type { StoreContext } from './context.ts';
import { Query, summaryIn } from './query.ts';

const INCIDENTS = 'incidents';
const DELIVERIES = 'deliveries';

const incidentKeys = ({ incident, expiresAt }: IncidentLogRecord): IndexKeys => ({
  list: {
    partition: INCIDENTS,
    sort: `${sortableTime(Date.parse(incident.openedAt))}#${incident.id}`,
    summary: incident,
  },
  expiresAt,
});

/** Incidents that were announced, by id. */
export const incidentLogStore = (context: StoreContext) =>
  Object.assign(new Collection(context, { kind: 'incident-log', indexKeys: incidentKeys }), {
    newestFirst: () =>
      new Query(context, 'list', INCIDENTS, summaryIn<IncidentSummary>, { newestFirst: true }),
  });

const deliveryKeys = (record: DeliveryRecord): IndexKeys => ({
  list: {
    partition: DELIVERIES,
    sort: `${sortableTime(record.createdAt)}#${record.alert.id}`,
    summary: summarize(record),
  },
  dueAt: record.dueAt,
  expiresAt: record.expiresAt,
});

/** Each alert for one sink, by the alert's id. */
export const deliveryStore = (context: StoreContext) =>
  Object.assign(
    new Collection(context, {
      kind: 'delivery',
      indexKeys: deliveryKeys,
    }),
    {
      newestFirst: () =>
        new Query(context, 'list', DELIVERIES, summaryIn<DeliverySummary>, { newestFirst: true }),
    },
  );
