import type { HistoryRecord, HistorySummary } from '../domain/records/history.ts';
import { sortableTime } from '../ports/table.ts';
import type { IndexKeys } from './collection.ts';
import { Collection } from './collection.ts';
import type { StoreContext } from './context.ts';
import { timeIn } from './keys.ts';
import { Query, summaryIn } from './query.ts';

const HISTORY = 'history';

function indexKeys({ at, event, pod, expiresAt }: HistoryRecord): IndexKeys {
  const { uid, namespace, node, labels, pool, state, cause } = pod;
  const summary: HistorySummary = {
    uid,
    namespace,
    node,
    labels,
    pool,
    state,
    cause: cause?.kind ?? null,
    event,
  };
  const sort = `${sortableTime(Date.parse(at))}#${uid}#${event}#${state}`;
  return { list: { partition: HISTORY, sort, summary }, expiresAt };
}

/** History entries, by pod and state. */
export const historyStore = (context: StoreContext) =>
  Object.assign(new Collection(context, { kind: 'history', indexKeys }), {
    since: (since?: number, newestFirst = true) =>
      new Query(
        context,
        'list',
        HISTORY,
        (entry) => ({ ...summaryIn<HistorySummary>(entry), at: timeIn(entry) }),
        { since, newestFirst },
      ),
  });
