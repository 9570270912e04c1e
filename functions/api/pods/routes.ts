import * as z from 'zod';
import type { LogAbsence, OomKills, Verdict } from '../../../shared/contract.ts';
import { lineNumberOf } from '../../../shared/domain/logs/line-number.ts';
import { readLog } from '../../../shared/domain/logs/read-log.ts';
import { withPause } from '../../../shared/domain/pauses.ts';
import { decideReap, reapAnswer } from '../../../shared/domain/reaping/decide.ts';
import type { PodRecord } from '../../../shared/domain/records/pod.ts';
import { limitHitBy } from '../../../shared/domain/report/memory-limit.ts';
import type { Pool } from '../../../shared/domain/settings/types.ts';
import { RUN_IT_AGAIN } from '../../../shared/domain/verdict/work.ts';
import { iso } from '../../../shared/lib/time.ts';
import type { Deps } from '../../../shared/services/deps.ts';
import { withLease } from '../../../shared/services/leases.ts';
import { readReaperState } from '../../../shared/services/pauses.ts';
import { readSavedLog } from '../../../shared/services/saved-log.ts';
import { currentVerdict } from '../../../shared/services/verdicts.ts';
import { flag, podInPath, uid } from '../http/inputs.ts';
import { ApiError } from '../http/problem.ts';
import { route } from '../routing/route.ts';
import { freeIn } from './listing.ts';
import { podsNamed } from './lookup.ts';

/** Its record no longer follows it, and may read `ready` long after it has gone. */
const hasLeftItsPool = ({ pool, state }: Verdict) => pool === null && state !== 'gone';

function whyNoLog({ log, facts }: PodRecord, pool: Pool | undefined, mayRead: boolean): LogAbsence {
  if (pool?.logTail === 0) return 'off';
  if (!log || facts.fromLog?.script === 0) return 'no-failure';
  if (!mayRead) return 'forbidden';
  return log === 'pending' ? 'pending' : 'unavailable';
}

const MAX_COUNTED = 1000;

/** How often the job of a pod that ran out of memory has died at that same limit. */
async function oomKillsOf({ store }: Deps, record: PodRecord): Promise<OomKills | undefined> {
  const hit = limitHitBy(record);
  if (!hit) return undefined;
  const { rows } = await store.endings.atLimit(hit.key).page(undefined, MAX_COUNTED);
  const first = rows.at(-1);
  return first && { limit: hit.limit, count: rows.length, since: iso(first.value) };
}

export const podRoutes = [
  route({
    endpoint: 'GET /v1/pods/{namespace}/{name}',
    summary: 'The verdict on the newest pod of a name, with its timeline.',
    needs: 'read',
    input: z.strictObject({
      uid: uid.optional(),
      left: flag
        .optional()
        .describe('Whether to answer for a pod that has left its pool, as it was last seen.'),
      namesakes: flag.optional().describe('Whether to list the other pods of this name.'),
    }),
    response: 'PodDetail',
    handle: async ({ api, input, params, caller }) => {
      const ref = podInPath(params);
      const record = (await podsNamed(api, ref, input.uid)).at(-1);
      const hasLeft = record?.facts.newest && record.verdict.pool === null;
      const judgement =
        record &&
        (!hasLeft || input.left) &&
        (await currentVerdict(api, record.facts.uid, hasLeft ? 'if-stale' : 'never'));
      if (!record || !judgement) {
        throw new ApiError(
          'pod-not-found',
          hasLeft
            ? `Pod ${ref.namespace}/${ref.name} has left its pool.`
            : `No pool has, or lately had, a pod ${ref.namespace}/${ref.name}.`,
        );
      }
      const mayReadLog = record.log !== undefined && (await caller.may('read-logs', ref));
      // A pod's own token may ask about that pod, but not about earlier ones.
      const mayReadOthers = await caller.may('read', ref);
      const [verdict, log, named, rerun, isFree, oomKills] = await Promise.all([
        withLease(api, judgement.verdict),
        mayReadLog ? readSavedLog(api, judgement.verdict) : undefined,
        input.namesakes && mayReadOthers ? podsNamed(api, ref) : undefined,
        record.ci?.entry ? api.store.reruns.get(record.ci.entry) : undefined,
        judgement.pool && freeIn(api, judgement.pool),
        mayReadOthers ? oomKillsOf(api, record) : undefined,
      ]);
      const decision = decideReap(record.facts.newest?.pod, judgement, judgement.pool, api.clock.now());
      const reap = reapAnswer(decision, record);
      const logLine = log ? readLog(log).line : null;
      return {
        ...verdict,
        // Its owner is not told to do what has been done.
        hint: rerun?.url ? verdict.hint?.replace(RUN_IT_AGAIN, '').trim() || null : verdict.hint,
        free: isFree?.(verdict) ?? false,
        history: record.timeline,
        reap:
          reap.decision === 'due'
            ? withPause(reap, await readReaperState(api), judgement.verdict.pool)
            : reap,
        rerun: rerun?.died ? { decision: rerun.decision, reason: rerun.reason, url: rerun.url } : undefined,
        oomKills,
        logTail: log ?? null,
        logLine,
        logLineNumber: log && logLine ? lineNumberOf(log, logLine) : null,
        logAbsence: log ? null : whyNoLog(record, judgement.pool, mayReadLog),
        namesakes: named
          ?.flatMap(({ verdict }) =>
            verdict.uid === record.facts.uid || hasLeftItsPool(verdict) ? [] : verdict,
          )
          .reverse(),
      };
    },
  }),
];
