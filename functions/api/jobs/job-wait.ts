import type { JobWait, Outcome } from '../../../shared/contract.ts';
import type { PodName } from '../../../shared/domain/snapshots/types.ts';
import { endedLately } from '../../../shared/domain/waits.ts';
import { earliest, SECOND } from '../../../shared/lib/time.ts';
import { toToken } from '../http/inputs.ts';
import type { ResumeToken } from '../pods/resolve.ts';
import type { Api } from '../pools/caches.ts';
import type { Listen, Look, Waiting } from '../waiting/wait.ts';
import { whileStale } from '../waiting/wait.ts';
import type { WaitRequest } from '../waits/pod-wait.ts';
import { areStillReady } from '../waits/pod-wait.ts';
import { jobsNamed, readJob, readJobLive } from './lookup.ts';

export interface JobWaitRequest extends WaitRequest {
  for: 'ready' | 'succeeded';
}

/** How long an answer is held for news that is on its way: the pod at fault, or the end of a Job that has vanished. */
const NEWS_ARRIVES_WITHIN = 2 * SECOND;

export async function waitForJob(
  api: Api,
  ref: PodName,
  request: JobWaitRequest,
  waiting: Waiting,
): Promise<JobWait> {
  const { clock, store } = api;
  const live = await readJobLive(api, ref);
  const began: ResumeToken = { at: clock.now(), passedOver: [], ...request.resume };
  // Once a Job is chosen the wait stays with it, whatever takes its name later.
  let pinned = began.live ?? undefined;
  const hasVanished = pinned !== undefined && live !== undefined && live !== pinned;
  began.vanishedAt = hasVanished ? (began.vanishedAt ?? clock.now()) : undefined;

  async function choose(listen: Listen): Promise<string | undefined> {
    listen(store.owners.jobsNamed(ref).channel, { interest: {} });
    if (live && (await isMeant(live))) return live;
    // The Job that bore the name when the request began may have been replaced since.
    const [newest] = await jobsNamed(api, ref);
    return newest && (await isMeant(newest)) ? newest : undefined;
  }

  async function isMeant(uid: string): Promise<boolean> {
    const known = (await store.owners.get(uid))?.facts.objects.Job;
    if (!known?.snapshot) return false;
    const { createdAt = 0, conditions } = known.snapshot;
    const hasGone = known.gone || (live !== undefined && uid !== live);
    const endedAt =
      earliest(...conditions.map(({ at }) => at), known.gone && (known.lastSeen ?? known).at) ?? clock.now();
    return createdAt + SECOND > (request.createdAfter ?? 0) && (!hasGone || endedLately(endedAt, began.at));
  }

  async function look(api: Api, listen: Listen): Promise<Look<JobWait>> {
    pinned ??= await choose(listen);
    const lastWordIn =
      (began.vanishedAt ?? Infinity) + Math.min(NEWS_ARRIVES_WITHIN, request.timeout) - clock.now();
    const found = pinned ? await readJob(api, ref, pinned, lastWordIn <= 0, listen) : undefined;
    const result = (outcome: Outcome, more?: { stale?: true; againInMs?: number }) => ({
      done: outcome !== 'timeout',
      againInMs: more?.againInMs,
      value: {
        outcome,
        job: found?.verdict ?? null,
        stale: more?.stale,
        resume: toToken({ ...began, live: found && pinned }),
      },
    });
    if (!found) return result('timeout');

    const { verdict, allReady, lacksCulprit, known } = found;
    if (verdict.state === 'succeeded') return result('met');
    const heldFor = lacksCulprit ? known.at + NEWS_ARRIVES_WITHIN - clock.now() : 0;
    if (heldFor > 0) return result('timeout', { againInMs: heldFor });
    if (verdict.state === 'failed' || verdict.state === 'stuck') return result('doomed');
    if (request.for !== 'ready' || !allReady)
      return result('timeout', { againInMs: began.vanishedAt && lastWordIn });
    return (await areStillReady(api, allReady, allReady.length))
      ? result('met')
      : result('timeout', { stale: true, againInMs: whileStale() });
  }
  return waiting.until(api, { timeoutMs: request.timeout, minIntervalMs: 20, look });
}
