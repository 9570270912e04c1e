import type { Outcome, PodWait, Verdict } from '../../../shared/contract.ts';
import type { PodName } from '../../../shared/domain/facts/types.ts';
import { isDoomed } from '../../../shared/domain/verdict/judge.ts';
import type { Goal } from '../../../shared/domain/waits.ts';
import { awaitsOwnersReason, outcomeOfPod } from '../../../shared/domain/waits.ts';
import { toToken } from '../http/inputs.ts';
import type { Api } from '../http/route.ts';
import { lookUpName, podsNamed, rejudge } from '../pods/lookup.ts';
import type { ResumeToken } from '../pods/resolve.ts';
import { beginWait, isCreatedAfter, isPredecessor } from '../pods/resolve.ts';
import { longPoll, WHILE_STALE } from './long-poll.ts';
import { isStillReady } from './still-ready.ts';

export interface WaitRequest {
  timeout: number;
  createdAfter?: number;
  resume?: ResumeToken;
}

export interface PodWaitRequest extends WaitRequest {
  for: Goal;
  uid?: string;
  notUid?: string;
}

export async function waitForPod(
  api: Api,
  ref: PodName,
  request: PodWaitRequest,
  signal?: AbortSignal,
): Promise<PodWait> {
  const { uid, notUid, createdAfter } = request;
  const now = api.clock.now();
  // The table may lag, so at the start the cluster is asked which pod bears the name.
  const began = request.resume ?? beginWait(await lookUpName(api, ref, uid), createdAfter, now);
  const result = (outcome: Outcome, pod: Verdict | null, stale?: true) => ({
    done: outcome !== 'timeout',
    againInMs: stale && WHILE_STALE,
    value: { outcome, pod, stale, resume: toToken(began) },
  });
  // Once the pod is known it is read by its key, which neither lags nor costs a query.
  let pinned = uid;

  return longPoll(api, { timeoutMs: request.timeout, signal }, async (listen) => {
    const { channel } = api.store.pods.named(ref);
    listen(channel, 'local');
    const named = await podsNamed(api, ref, pinned);
    if (!pinned && began.live && !named.some(({ facts }) => facts.uid === began.live))
      named.push(...(await podsNamed(api, ref, began.live)));
    const records = named.filter(
      (record) => record.facts.uid !== notUid && isCreatedAfter(record, createdAfter),
    );
    const record = uid ? records[0] : records.find((each) => !isPredecessor(each, began));
    if (!record) {
      listen(channel, {});
      for (const { verdict } of records)
        if (verdict.state !== 'gone') listen(api.store.pods.channel(verdict.uid));
      // With no successor in sight, a pod that ended and went is what a wait for its end was after.
      const last = records.at(-1)?.verdict;
      return last && !began.live && outcomeOfPod(request.for, last) === 'met'
        ? result('met', last)
        : result('timeout', null);
    }
    pinned = record.facts.uid;
    listen(api.store.pods.channel(pinned));
    const { verdict } = await rejudge(api, record, listen);
    // The cluster has said that it is gone; the table will say why in a moment.
    const hasVanished = isPredecessor(record, began) && !isDoomed(verdict.state);
    const outcome = hasVanished ? 'timeout' : outcomeOfPod(request.for, verdict);
    const againInMs =
      outcome === 'doomed' && request.timeout > 0 ? awaitsOwnersReason(verdict, api.clock.now()) : 0;
    if (againInMs > 0) return { ...result('timeout', verdict), againInMs };
    const isUnconfirmed = outcome === 'met' && request.for === 'ready' && !(await isStillReady(api, verdict));
    return isUnconfirmed ? result('timeout', verdict, true) : result(outcome, verdict);
  });
}
