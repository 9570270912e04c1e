import type { Verdict } from '../../shared/contract.ts';
import { isGone } from '../../shared/domain/facts/merge-pod.ts';
import { pauseOf } from '../../shared/domain/pauses.ts';
import { reapAnswerOf } from '../../shared/domain/reaping/decide.ts';
import type { PodRecord, ReapIntent, ReapProgress } from '../../shared/domain/records/pod.ts';
import { poolFor } from '../../shared/domain/settings/pools.ts';
import { hasKubeStatus, KubeError } from '../../shared/lib/errors.ts';
import { MINUTE, SECOND } from '../../shared/lib/time.ts';
import { spendBudget } from '../../shared/services/budget.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { withNewestConfig } from '../../shared/services/deps.ts';
import { readReaperState } from '../../shared/services/pauses.ts';
import { applyObservation, judgePod, notePod } from '../../shared/services/pods.ts';
import { SINGLETON_ID } from '../../shared/store/keys.ts';
import type { LastLook } from './last-look.ts';
import { confirmLive } from './last-look.ts';
import { saveLogTail } from './log-tail.ts';
import { recordReap } from './record-reap.ts';

/** The only code that deletes a pod. The intent is stored before the delete, so that a crash completes the same reap. */

const MAX_ATTEMPTS = 3;

type Outcome = 'reaped' | 'kept' | 'gone' | 'not-yet' | 'changed-under-delete';

/**
 * A pod that is missing was deleted by podvigil only if an earlier run had stored an intent, and so may have sent the
 * delete before it crashed. That is why `record` stays as this run first read it, and never holds this run's own intent.
 */
export async function reap(deps: Deps, _: string, due: PodRecord): Promise<void> {
  let record: PodRecord | undefined = due;
  try {
    for (let attempt = 0; record && attempt < MAX_ATTEMPTS; attempt++) {
      const outcome: Outcome = await (record.reap.intent
        ? resumeIntent(deps, record, record.reap.intent)
        : beginReap(deps, record));
      if (outcome !== 'changed-under-delete') return;
      // The delete was refused, so if the pod has gone by the next look, that is not podvigil's doing.
      record = await setProgress(deps, record, { intent: undefined });
    }
  } catch (error) {
    if (!(error instanceof KubeError) || !record) throw error;
    await postpone(deps, record, error);
  }
}

async function beginReap(deps: Deps, record: PodRecord): Promise<Outcome> {
  if (
    reapAnswerOf(record)?.decision !== 'due' ||
    isDelayed(deps, record) ||
    (await isPaused(deps, record.verdict))
  )
    return 'not-yet';
  const look = await confirmLive(deps, record);
  if (look.outcome === 'gone') return 'gone';
  if (look.outcome === 'keep') return keepPod(deps, look);

  if (record.log !== 'done') await saveLogTail(deps, record);
  const intent = (await reserveBudget(deps, record)) && (await recordIntent(deps, record, look.intent));
  return intent ? deletePod(deps, record, { ...look, intent }) : 'not-yet';
}

/** A delete may have been sent already, so a pod that is gone or going completes this reap. */
async function resumeIntent(deps: Deps, record: PodRecord, intent: ReapIntent): Promise<Outcome> {
  if (isGone(record.facts)) return recordReap(deps, intent);
  if (isDelayed(deps, record)) return 'not-yet';
  const look = await confirmLive(deps, record);
  if (look.outcome === 'due') return deletePod(deps, record, { ...look, intent });
  return look.outcome === 'gone' || look.snapshot.pod.deletion
    ? recordReap(deps, intent)
    : keepPod(deps, look);
}

async function deletePod(
  deps: Deps,
  record: PodRecord,
  { snapshot, intent, force, pool }: Extract<LastLook, { outcome: 'due' }>,
): Promise<Outcome> {
  // A pause holds at once, so it is read again as the very last step.
  if (await isPaused(deps, intent.verdict)) {
    await setProgress(deps, record, { intent: undefined });
    return 'not-yet';
  }
  // So does a reload: under other rules the pod is judged anew.
  if (
    poolFor(deps.liveConfig.current.pools, snapshot.ref.namespace, snapshot.pod.labels)?.fingerprint !==
    pool?.fingerprint
  ) {
    await setProgress(deps, record, { intent: undefined });
    await judgePod(withNewestConfig(deps), record.facts.uid);
    return 'not-yet';
  }
  try {
    await deps.cluster.deletePod(snapshot.ref, snapshot.stamp.rv, force);
  } catch (error) {
    if (!hasKubeStatus(error, 404, 409)) throw error;
    // A 404 is podvigil's own doing only if it had tried before.
    if (error.status === 409 || !record.reap.intent) return 'changed-under-delete';
  }
  return recordReap(deps, intent);
}

const isDelayed = ({ clock }: Deps, { reap }: PodRecord) => (reap.delayed?.until ?? 0) > clock.now();

const isPaused = async (deps: Deps, verdict: Verdict | undefined) =>
  pauseOf(await readReaperState(deps), verdict?.pool ?? null) !== undefined;

const setProgress = (deps: Deps, { facts }: PodRecord, progress: ReapProgress) =>
  notePod(deps, facts.uid, ({ reap }) => ({ reap: { ...reap, ...progress } }));

async function keepPod(
  deps: Deps,
  { snapshot, veto }: Extract<LastLook, { outcome: 'keep' }>,
): Promise<'kept'> {
  if (veto) deps.log.error(veto, { pod: `${snapshot.ref.namespace}/${snapshot.ref.name}` });
  const delayed = veto ? { until: deps.clock.now() + MINUTE, reason: veto } : undefined;
  await notePod(deps, snapshot.ref.uid, ({ reap }) => ({ reap: { ...reap, intent: undefined, delayed } }));
  await applyObservation(deps, snapshot);
  return 'kept';
}

/** False if the pod has to wait its turn. */
async function reserveBudget(deps: Deps, record: PodRecord): Promise<boolean> {
  const until = await spendBudget(deps, SINGLETON_ID, record.facts.uid, deps.config.reaper.maxPerMinute);
  if (until !== undefined)
    await setProgress(deps, record, {
      delayed: { until, reason: 'It waits its turn under reaper.maxPerMinute.' },
    });
  return until === undefined;
}

/** Returns the intent on record. There is none if another function has finished this very reap in the meantime. */
async function recordIntent(
  deps: Deps,
  record: PodRecord,
  intent: ReapIntent,
): Promise<ReapIntent | undefined> {
  const latest = await notePod(deps, record.facts.uid, ({ reap }) =>
    reap.done?.at === record.reap.done?.at
      ? { log: 'done', reap: { ...reap, intent: reap.intent ?? intent, delayed: undefined } }
      : undefined,
  );
  return latest?.reap.intent;
}

async function postpone(deps: Deps, record: PodRecord, error: KubeError): Promise<void> {
  const { namespace, name } = record.facts;
  const forbidden = error.status === 403;
  const reason = forbidden
    ? `podvigil may not reap it: it needs the rights get and delete on pods in namespace ${namespace} (${error.message}).`
    : `The delete will be tried again: ${error.message}.`;
  deps.metrics.count('reaps_total', {
    pool: record.verdict?.pool ?? '',
    outcome: forbidden ? 'forbidden' : 'error',
  });
  deps.log.warn(reason, { pod: `${namespace}/${name}` });
  const delayed = {
    until: deps.clock.now() + (forbidden ? MINUTE : Math.max(error.retryAfterMs ?? 0, 2 * SECOND)),
    reason,
  };
  // Unless a first try was clearly refused, a delete may have gone through: the intent stays for the next look.
  const wasRefused = !record.reap.intent && error.status !== undefined && error.status < 500;
  await setProgress(deps, record, wasRefused ? { delayed, intent: undefined } : { delayed });
}
