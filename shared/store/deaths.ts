import type { Death, DeathRecord } from '../domain/report/death.ts';
import { sortableTime } from '../ports/table.ts';
import { Collection } from './collection.ts';
import type { StoreContext } from './context.ts';
import { Query, summaryIn } from './query.ts';

const DEATHS = 'deaths';

/** Deaths, by pod UID. */
export const deathStore = (context: StoreContext) =>
  Object.assign(
    new Collection<DeathRecord>(context, {
      kind: 'death',
      indexKeys: ({ death, expiresAt }) => ({
        list: death && { partition: DEATHS, sort: `${sortableTime(death.at)}#${death.uid}`, summary: death },
        expiresAt,
      }),
    }),
    {
      /** Newest first, from `since` up to but without `before`. */
      between: (since?: number, before?: number) =>
        new Query(context, 'list', DEATHS, summaryIn<Death>, { since, before, newestFirst: true }),
    },
  );
