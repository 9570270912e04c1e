import type { RerunRecord } from '../domain/ci/types.ts';
import type { PodPlacement } from '../domain/records/pod.ts';
import { sortableTime } from '../ports/table.ts';
import { Collection } from './collection.ts';
import type { StoreContext } from './context.ts';
import { Query, summaryIn } from './query.ts';

const RERUNS = 'reruns';

export type RerunSummary = PodPlacement & { pool: string | null };

/** The pods of each pipeline, with what was decided about their jobs. */
export const rerunStore = (context: StoreContext) =>
  Object.assign(
    new Collection<RerunRecord>(context, {
      kind: 'rerun',
      indexKeys: ({ died, at, uid, pool, namespace, node, labels, expiresAt }) => ({
        list: died
          ? {
              partition: RERUNS,
              sort: `${sortableTime(at)}#${uid}`,
              summary: { pool, namespace, node, labels },
            }
          : undefined,
        expiresAt,
      }),
    }),
    {
      idOf: (pipeline: string, uid: string) => `${pipeline}|${uid}`,
      pipelineOf: (id: string) => id.replace(/\|.*/, ''),
      /** Newest first. */
      since: (since?: number) =>
        new Query(context, 'list', RERUNS, summaryIn<RerunSummary>, { since, newestFirst: true }),
    },
  );
