import type { Death, EndingRecord, Finish } from '../domain/report/ending.ts';
import { sortableTime } from '../ports/table.ts';
import { Collection } from './collection.ts';
import type { StoreContext } from './context.ts';
import { timeIn } from './keys.ts';
import { Query, summaryIn } from './query.ts';

const DEATHS = 'deaths';
const FINISHES = 'finishes';
const atLimit = (key: string) => `limit#${key}`;

/** How work ended, by pod UID, with a suffix where a pod has several. */
export const endingStore = (context: StoreContext) =>
  Object.assign(
    new Collection<EndingRecord>(context, {
      kind: 'death',
      indexKeys: ({ death, finish, expiresAt }, id) => {
        const summary = death ?? finish;
        return {
          list: summary && {
            partition: death ? DEATHS : FINISHES,
            sort: `${sortableTime(summary.at)}#${id}`,
            summary,
          },
          name: death?.atLimit
            ? { partition: atLimit(death.atLimit), sort: `${sortableTime(death.at)}#${id}` }
            : undefined,
          expiresAt,
        };
      },
    }),
    {
      /** Newest first, from `since` up to but without `before`. */
      deaths: (since?: number, before?: number) =>
        new Query(context, 'list', DEATHS, summaryIn<Death>, { since, before, newestFirst: true }),
      /** When one job died at one memory limit, newest first. */
      atLimit: (key: string) => new Query(context, 'name', atLimit(key), timeIn, { newestFirst: true }),
      finishes: (since: number, before: number) =>
        new Query(context, 'list', FINISHES, summaryIn<Finish>, { since, before }),
    },
  );
