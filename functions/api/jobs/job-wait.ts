import type { JobWait, Outcome } from '../../../shared/contract.ts';
import type { PodName } from '../../../shared/domain/facts/types.ts';
import { SECOND } from '../../../shared/lib/time.ts';
import { toToken } from '../http/inputs.ts';
import type { Api } from '../http/route.ts';
import type { Listen } from '../waits/long-poll.ts';
import { longPoll } from '../waits/long-poll.ts';
import type { WaitRequest } from '../waits/pod-wait.ts';
import { areStillReady } from '../waits/still-ready.ts';
import { catchUpJob, jobsNamed, readJob } from './lookup.ts';

export interface JobWaitRequest extends WaitRequest {
  for: 'ready' | 'succeeded';
}

/** How long an answer is held for news that is on its way: the pod at fault, or the end of a Job that has vanished. */
const NEWS_ARRIVES_WITHIN = 2 * SECOND;

export async function waitForJob(
  api: Api,
  ref: PodName,
  request: JobWaitRequest,
  signal?: AbortSignal,
): Promise<JobWait> {
  const { clock, store } = api;
  const live = await catchUpJob(api, ref);
  const askedAt = clock.now();
  const began = request.resume ?? { at: askedAt, passedOver: [] };
  // Once a Job is chosen the wait stays with it, whatever takes its name later.
  let pinned = began.live ?? undefined;

  async function choose(listen: Listen): Promise<string | undefined> {
    listen(store.owners.jobsNamed(ref).channel);
    if (live && (await isMeant(live))) return live;
    // The Job that bore the name when the request began may have been replaced since.
    const [newest] = await jobsNamed(api, ref);
    return newest && (await isMeant(newest)) ? newest : undefined;
  }

  async function isMeant(uid: string): Promise<boolean> {
    const known = (await store.owners.get(uid))?.facts.objects.Job;
    if (!known?.snapshot) return false;
    const { createdAt = 0, hasTtl, conditions } = known.snapshot;
    // An old success that someone has cleared away must not pass for that of the Job which is about to be made.
    const isCleared = uid !== live && live !== undefined && !hasTtl && createdAt + SECOND < began.at;
    const hasSucceeded = conditions.some(({ type }) => type === 'Complete');
    return createdAt + SECOND > (request.createdAfter ?? 0) && !(isCleared && hasSucceeded);
  }

  const wasKnown = pinned !== undefined;
  return longPoll<JobWait>(api, { timeoutMs: request.timeout, signal, minIntervalMs: 20 }, async (listen) => {
    pinned ??= await choose(listen);
    const hasVanished = wasKnown && live !== undefined && live !== pinned;
    const isOverdue = clock.now() >= askedAt + Math.min(NEWS_ARRIVES_WITHIN, request.timeout);
    const found = pinned ? await readJob(api, pinned, hasVanished && isOverdue, listen) : undefined;
    const result = (outcome: Outcome, more?: { stale?: true; againInMs?: number }) => ({
      done: outcome !== 'timeout',
      againInMs: more?.againInMs,
      value: {
        outcome,
        job: found?.verdict ?? null,
        stale: more?.stale,
        resume: toToken({ ...began, live: pinned }),
      },
    });
    if (!found) return result('timeout');

    const { verdict, allReady, lacksCulprit, known } = found;
    if (verdict.state === 'succeeded') return result('met');
    const heldFor = lacksCulprit ? known.at + NEWS_ARRIVES_WITHIN - clock.now() : 0;
    if (heldFor > 0) return result('timeout', { againInMs: heldFor });
    if (verdict.state === 'failed' || verdict.state === 'stuck') return result('doomed');
    if (request.for !== 'ready' || !allReady)
      return result('timeout', { againInMs: hasVanished ? SECOND / 2 : undefined });
    return (await areStillReady(api, allReady, allReady.length))
      ? result('met')
      : result('timeout', { stale: true });
  });
}
