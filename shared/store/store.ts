import type { SuspectsRecord } from '../domain/nodes/suspects.ts';
import type { Tally } from '../domain/nodes/tally.ts';
import type { BrakesRecord } from '../domain/pauses.ts';
import type { BudgetRecord } from '../domain/reaping/budget.ts';
import type { IncidentRecord, MemberRecord } from '../domain/records/alert.ts';
import type { LogRecord } from '../domain/records/pod.ts';
import type { LineRecord } from '../domain/records/ticket.ts';
import type { StatusRecord, WatcherRecord } from '../domain/records/watcher.ts';
import type { HourRecord, TotalsRecord } from '../domain/report/totals.ts';
import type { Backend } from '../ports/backend.ts';
import type { Clock } from '../ports/clock.ts';
import type { Entry } from '../ports/table.ts';
import { deliveryStore, incidentLogStore } from './alerts.ts';
import { Collection } from './collection.ts';
import type { StoreContext } from './context.ts';
import { deathStore } from './deaths.ts';
import { historyStore } from './history.ts';
import { DUE, idOf, kindOf, timeIn } from './keys.ts';
import { leaseRecords, leaseStore } from './leases.ts';
import { namespaceStore } from './namespaces.ts';
import { nodeStore } from './nodes.ts';
import { completeAlert, completeVerdicts } from './older-verdicts.ts';
import { linkStore, ownerStore } from './owners.ts';
import { podStore } from './pods.ts';
import { Query } from './query.ts';
import { Subscriptions } from './subscriptions.ts';
import { ticketStore } from './tickets.ts';

export type Store = ReturnType<typeof openStore>;

export interface DueRecord {
  kind: string | undefined;
  id: string;
  dueAt: number;
}

/** Every kind of record of one cluster, on any backend. */
export function openStore(
  { table, changes }: Pick<Backend, 'table' | 'changes'>,
  cluster: string,
  clock: Clock,
) {
  const subscriptions = new Subscriptions();
  const context: StoreContext = {
    table,
    changes,
    subscriptions,
    clock,
    scopedKey: (key) => `${cluster}#${key}`,
  };
  const timed = <T extends { dueAt?: number; expiresAt?: number }>(
    kind: string,
    complete?: (record: T) => void,
  ) =>
    new Collection<T>(context, {
      kind,
      complete,
      indexKeys: ({ dueAt, expiresAt }) => ({ dueAt, expiresAt }),
    });
  const toDueRecord = (entry: Entry): DueRecord => ({
    kind: kindOf(entry),
    id: idOf(entry),
    dueAt: timeIn(entry),
  });

  return {
    changes,
    subscriptions,
    pods: podStore(context),
    nodes: nodeStore(context),
    owners: ownerStore(context),
    links: linkStore(context),
    namespaces: namespaceStore(context),
    history: historyStore(context),
    logs: timed<LogRecord>('log'),
    deaths: deathStore(context),
    hours: timed<HourRecord>('hour'),
    totals: timed<TotalsRecord>('totals'),
    tallies: timed<Tally>('tally'),
    suspects: timed<SuspectsRecord>('suspects'),
    leases: leaseStore(context),
    lease: leaseRecords(context),
    tickets: ticketStore(context),
    lines: new Collection<LineRecord>(context, { kind: 'line' }),
    incidents: timed<IncidentRecord>('incident', ({ outgoing }) => completeAlert(outgoing)),
    members: timed<MemberRecord>('member', ({ verdict }) => completeVerdicts(verdict)),
    incidentLog: incidentLogStore(context),
    deliveries: deliveryStore(context),
    status: new Collection<StatusRecord>(context, { kind: 'status' }),
    watcher: new Collection<WatcherRecord>(context, { kind: 'watcher' }),
    brakes: new Collection<BrakesRecord>(context, { kind: 'brakes' }),
    budget: new Collection<BudgetRecord>(context, { kind: 'budget' }),
    /** Records of any kind whose pending work falls due by then, oldest first. */
    dueBefore: (before: number) => new Query(context, 'due', DUE, toDueRecord, { before }),
  };
}
