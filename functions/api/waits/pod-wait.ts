import type { Outcome, PodWait, Verdict } from '../../../shared/contract.ts';
import { isStale, statusOf } from '../../../shared/domain/freshness.ts';
import { covers } from '../../../shared/domain/settings/pools.ts';
import type { PodName } from '../../../shared/domain/snapshots/types.ts';
import { isDoomed, isOver } from '../../../shared/domain/verdict/outcome.ts';
import type { Goal } from '../../../shared/domain/waits.ts';
import { awaitsOwnersReason, endedAtOf, endedLately, outcomeOfPod } from '../../../shared/domain/waits.ts';
import { chunks } from '../../../shared/lib/concurrency.ts';
import { SECOND } from '../../../shared/lib/time.ts';
import { currentVerdict } from '../../../shared/services/verdicts.ts';
import { toToken } from '../http/inputs.ts';
import { ApiError } from '../http/problem.ts';
import type { NameLookup } from '../pods/lookup.ts';
import { lookUpName, podsNamed } from '../pods/lookup.ts';
import type { ResumeToken } from '../pods/resolve.ts';
import { beginWait, isCreatedAfter, isPredecessor } from '../pods/resolve.ts';
import type { Api } from '../pools/caches.ts';
import type { Listen, Look, Waiting } from '../waiting/wait.ts';
import { whileStale } from '../waiting/wait.ts';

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

/** The table never hears of a pod that is in no pool, so while none has come, the cluster is asked this often. */
const ASK_CLUSTER_EVERY = 4 * SECOND;

export async function waitForPod(
  api: Api,
  ref: PodName,
  request: PodWaitRequest,
  waiting: Waiting,
): Promise<PodWait> {
  const { uid, notUid, createdAfter } = request;
  const { store, clock } = api;
  // The table may lag, so at the start the cluster is asked which pod bears the name.
  let asked: { at: number; lookup: NameLookup } | undefined;
  const ask = async (api: Api) => {
    const at = clock.now();
    if (!asked || at >= asked.at + ASK_CLUSTER_EVERY) asked = { at, lookup: await lookUpName(api, ref, uid) };
    return asked;
  };
  const began: ResumeToken =
    request.resume ?? (await ask(api).then(({ at, lookup }) => beginWait(lookup, createdAfter, at)));
  const result = (outcome: Outcome, pod: Verdict | null, more?: { stale?: true; againInMs?: number }) => ({
    done: outcome !== 'timeout',
    againInMs: more?.againInMs,
    value: { outcome, pod, stale: more?.stale, resume: toToken(began) },
  });

  // Once the pod is known it is read by its key, which neither lags nor costs a query.
  let pinned = uid;
  async function look(api: Api, listen: Listen): Promise<Look<PodWait>> {
    const { channel } = store.pods.named(ref);
    listen(channel, { local: true });
    const named = await podsNamed(api, ref, pinned);
    if (!pinned && began.live && !named.some(({ facts }) => facts.uid === began.live))
      named.push(...(await podsNamed(api, ref, began.live)));
    const records = named.filter(
      (record) => record.facts.uid !== notUid && isCreatedAfter(record, createdAfter),
    );
    const record = uid ? records[0] : records.find((each) => !isPredecessor(each, began));
    const current = record && (await currentVerdict(api, record.facts.uid, 'if-stale', listen));

    if (!record || !current) {
      listen(channel, { interest: {} });
      for (const { verdict } of records)
        if (verdict.state !== 'gone') listen(store.pods.channel(verdict.uid));
      // With no successor in sight, a pod that has just ended and gone is what a wait for its end was after.
      const last = !began.live && request.for !== 'ready' ? records.at(-1) : undefined;
      if (last && isOver(last.verdict.state) && endedLately(endedAtOf(last), began.at))
        return result(outcomeOfPod(request.for, last.verdict), last.verdict);
      refuseIfInNoPool(api, ref, request, (await ask(api)).lookup);
      return result('timeout', null);
    }

    pinned = record.facts.uid;
    const { verdict } = current;
    // The cluster has said that it is gone; the table will say why in a moment.
    const hasVanished = isPredecessor(record, began) && !isDoomed(verdict.state);
    const outcome = hasVanished ? 'timeout' : outcomeOfPod(request.for, verdict);
    const heldFor =
      outcome === 'doomed' && request.timeout > 0 ? awaitsOwnersReason(verdict, clock.now()) : 0;
    if (heldFor > 0) return result('timeout', verdict, { againInMs: heldFor });
    const againInMs = current.isUnheard ? whileStale() : undefined;
    const isUnconfirmed = outcome === 'met' && request.for === 'ready' && current.isStale;
    return isUnconfirmed
      ? result('timeout', verdict, { stale: true, againInMs })
      : result(outcome, verdict, { againInMs });
  }
  return waiting.until(api, { timeoutMs: request.timeout, look });
}

function refuseIfInNoPool(
  { config }: Api,
  { namespace, name }: PodName,
  request: PodWaitRequest,
  lookup: NameLookup,
): void {
  if (!config.pools.some((pool) => covers(pool, namespace)))
    throw new ApiError(
      'pod-not-in-pool',
      `No pool covers namespace ${namespace}, so podvigil would never see pod ${name}.`,
    );
  if (lookup.live.status !== 'found' || lookup.current) return;
  const { ref, pod } = lookup.live.snapshot;
  const isMeant =
    ref.uid === (request.uid ?? ref.uid) &&
    ref.uid !== request.notUid &&
    (pod.createdAt ?? 0) > (request.createdAfter ?? -1);
  if (isMeant)
    throw new ApiError(
      'pod-not-in-pool',
      `Pod ${namespace}/${name} exists, but its labels match no pool, so podvigil does not follow it.`,
    );
}

/** Whether so many of the pods that the table calls ready may be reported so. A stale table needs the cluster's own word. */
export async function areStillReady(api: Api, pods: Verdict[], count: number): Promise<boolean> {
  const status = await api.status.read();
  const doubtful = pods.filter((pod) =>
    isStale(statusOf(status, pod), api.clock.now(), api.config.staleAfter),
  );
  let possible = pods.length;
  for (const batch of chunks(doubtful, 32)) {
    const answers = await Promise.all(batch.map(({ uid }) => currentVerdict(api, uid, 'if-stale')));
    possible -= answers.filter((current) => current?.verdict.state !== 'ready' || current.isStale).length;
    if (possible < count) return false;
  }
  return true;
}
