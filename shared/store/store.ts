import type { CiTroubleRecord, PipelineRecord } from '../domain/ci/types.ts';
import type { SuspectsRecord } from '../domain/nodes/suspects.ts';
import type { Tally } from '../domain/nodes/tally.ts';
import type { BrakesRecord } from '../domain/pauses.ts';
import type { BudgetRecord } from '../domain/reaping/budget.ts';
import type { IncidentRecord, MemberRecord, UndeliveredRecord } from '../domain/records/alert.ts';
import type { InstanceRecord } from '../domain/records/instance.ts';
import type { LogRecord } from '../domain/records/pod.ts';
import type { LineRecord } from '../domain/records/ticket.ts';
import type {
  InstallationRecord,
  ReviewRecord,
  StatusRecord,
  TimerRecord,
  WatcherRecord,
} from '../domain/records/watcher.ts';
import { listingAfresh } from '../domain/records/watcher.ts';
import type { SizingRecord } from '../domain/report/sizing.ts';
import type { HourRecord, TotalsRecord } from '../domain/report/totals.ts';
import type { WeeklyRecord } from '../domain/report/weekly.ts';
import type { ChangeSource } from '../ports/changes.ts';
import type { Clock } from '../ports/clock.ts';
import type { Entry, Table } from '../ports/table.ts';
import { deliveryStore, incidentLogStore } from './alerts.ts';
import { Collection } from './collection.ts';
import type { StoreContext } from './context.ts';
import { endingStore } from './endings.ts';
import { historyStore } from './history.ts';
import { DUE, expiryIn, idOf, kindOf, timeIn } from './keys.ts';
import { leaseStore, slotStore } from './leases.ts';
import { namespaceStore } from './namespaces.ts';
import { nodeStore } from './nodes.ts';
import { linkStore, ownerStore } from './owners.ts';
import { podStore } from './pods.ts';
import { Query } from './query.ts';
import { rerunStore } from './reruns.ts';
import { spanQuery } from './spans.ts';
import { Subscriptions } from './subscriptions.ts';
import { ticketStore } from './tickets.ts';
import { topicStore } from './topics.ts';

export type Store = ReturnType<typeof openStore>;

export interface DueRecord {
  kind: string | undefined;
  id: string;
  dueAt: number;
  expiresAt: number | undefined;
}

/** For a store that nobody waits on, and whose lists nobody caches. */
const UNHEARD: ChangeSource = {
  pollDelay: () => 0,
  cache: () => ({ version: 0, size: 0, read: async () => new Map(), forget() {} }),
};

/** Every kind of record of one cluster, on any backend. */
export function openStore(
  { table, changes = UNHEARD }: { table: Table; changes?: ChangeSource },
  cluster: string,
  clock: Clock,
) {
  const subscriptions = new Subscriptions();
  changes.follow?.(subscriptions);
  const context: StoreContext = {
    table,
    changes,
    subscriptions,
    clock,
    kinds: new Map(),
    scopedKey: (key) => `${cluster}#${key}`,
  };
  const timed = <T extends { dueAt?: number; expiresAt?: number }>(kind: string) =>
    new Collection<T>(context, {
      kind,
      indexKeys: ({ dueAt, expiresAt }) => ({ dueAt, expiresAt }),
    });
  const toDueRecord = (entry: Entry): DueRecord => ({
    kind: kindOf(entry),
    id: idOf(entry),
    dueAt: timeIn(entry),
    expiresAt: expiryIn(entry),
  });

  return {
    changes,
    subscriptions,
    kinds: context.kinds,
    pods: podStore(context),
    nodes: nodeStore(context),
    instances: timed<InstanceRecord>('instance'),
    owners: ownerStore(context),
    links: linkStore(context),
    namespaces: namespaceStore(context),
    history: historyStore(context),
    logs: timed<LogRecord>('log'),
    endings: endingStore(context),
    hours: timed<HourRecord>('hour'),
    totals: timed<TotalsRecord>('totals'),
    spans: spanQuery(context),
    sizings: timed<SizingRecord>('sizing'),
    tallies: timed<Tally>('tally'),
    suspects: timed<SuspectsRecord>('suspects'),
    slots: slotStore(context),
    leases: leaseStore(context),
    tickets: ticketStore(context),
    lines: new Collection<LineRecord>(context, { kind: 'line', indexKeys: ({ dueAt }) => ({ dueAt }) }),
    topics: topicStore(context),
    incidents: timed<IncidentRecord>('incident'),
    members: timed<MemberRecord>('member'),
    incidentLog: incidentLogStore(context),
    deliveries: deliveryStore(context),
    installation: new Collection<InstallationRecord>(context, { kind: 'installation' }),
    status: new Collection<StatusRecord>(context, { kind: 'status' }),
    watcher: new Collection<WatcherRecord>(context, { kind: 'watcher', restored: listingAfresh }),
    review: timed<ReviewRecord>('review'),
    conditions: timed<TimerRecord>('conditions'),
    weeklyReport: timed<WeeklyRecord>('weekly-report'),
    undelivered: new Collection<UndeliveredRecord>(context, { kind: 'undelivered' }),
    pipelines: timed<PipelineRecord>('pipeline'),
    reruns: rerunStore(context),
    ciTrouble: timed<CiTroubleRecord>('ci-trouble'),
    brakes: new Collection<BrakesRecord>(context, { kind: 'brakes' }),
    budget: new Collection<BudgetRecord>(context, { kind: 'budget' }),
    /** Records of any kind whose pending work falls due by then, oldest first. */
    dueBefore: (before: number) => new Query(context, 'due', DUE, toDueRecord, { before }),
  };
}
