import { mergeNode, noNodeFacts } from '../../shared/domain/facts/merge-node.ts';
import { isGone, mergePod } from '../../shared/domain/facts/merge-pod.ts';
import type { PodSnapshotObservation } from '../../shared/domain/facts/observe.ts';
import type { NodeFacts } from '../../shared/domain/facts/types.ts';
import { judgeInPool } from '../../shared/domain/pod/judge-in-pool.ts';
import { decideReap } from '../../shared/domain/reaping/decide.ts';
import type { PodRecord, ReapProgress } from '../../shared/domain/records.ts';
import { hasKubeStatus, KubeError } from '../../shared/lib/errors.ts';
import { MINUTE, SECOND } from '../../shared/lib/time.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { readPodLive, reportLiveRead, withLiveRead } from '../../shared/services/live-read.ts';
import { readNode, readNodeLive } from '../../shared/services/nodes.ts';
import { pauseOf, readReaperState } from '../../shared/services/pauses.ts';
import { updatePod } from '../../shared/services/pods.ts';
import { takeFromBudget } from './budget.ts';
import { saveLogTail } from './log-tail.ts';
import { recordReap } from './record-reap.ts';

const LOOKS = 3;

/** A message only says which pod to look at. Nothing is deleted on its word, or on the table's. */
export async function reap(deps: Deps, uid: string): Promise<void> {
  const read = () => deps.store.pods.get(uid);
  const first = await read();
  if (first?.log !== 'owed') return tryToDelete(deps, first);

  await saveLogTail(deps, first);
  // A log can take seconds, in which another function may have begun the reap.
  const record = await read();
  const markTaken = () => updatePod(deps, uid, (latest) => ({ ...latest, log: 'taken' }));
  if (record?.reap.answer?.decision !== 'due') return tryToDelete(deps, await markTaken());
  // The intent records that the log is taken, which saves a write.
  await tryToDelete(deps, { ...record, log: 'taken' });
  if ((await read())?.log === 'owed') await markTaken();
}

async function tryToDelete(deps: Deps, first: PodRecord | undefined): Promise<void> {
  let record = first;
  try {
    for (let look = 0; record && look < LOOKS; look++) record = await lookAndDelete(deps, record);
  } catch (error) {
    if (!(error instanceof KubeError) || !record) throw error;
    await putOff(deps, record, error);
  }
}

const setProgress = (deps: Deps, { facts }: PodRecord, progress: ReapProgress) =>
  updatePod(deps, facts.uid, (record) => ({ ...record, reap: { ...record.reap, ...progress } }));

/** Returns the record if the pod changed under the delete, and is to be judged anew. */
async function lookAndDelete(deps: Deps, record: PodRecord): Promise<PodRecord | undefined> {
  const { clock, config, cluster } = deps;
  const { intent, answer, delayed } = record.reap;
  if (intent && isGone(record.facts)) return recordReap(deps, record.facts, intent);
  if ((!intent && answer?.decision !== 'due') || (delayed?.until ?? 0) > clock.now()) return undefined;
  if (!intent && pauseOf(await readReaperState(deps), record.verdict?.pool ?? null)) return undefined;

  const snapshot = await readPodLive(deps, record.facts);
  if (snapshot?.ref.uid !== record.facts.uid) {
    await reportLiveRead(deps, record.facts, snapshot);
    return intent && recordReap(deps, record.facts, intent);
  }
  const facts = withLiveRead(record.facts, snapshot);
  const judgement = judgeInPool(config, facts, await nodeForLastLook(deps, record, snapshot), clock.now());
  const {
    decision,
    reason,
    force = false,
  } = decideReap(snapshot.pod, judgement, judgement.pool, clock.now());
  if (decision !== 'due') {
    if (intent && snapshot.pod.deletion) return recordReap(deps, facts, intent);
    await updatePod(deps, facts.uid, (latest) => ({
      ...latest,
      facts: mergePod(latest.facts, snapshot),
      reap: { ...latest.reap, intent: undefined },
    }));
    return undefined;
  }

  if (record.log !== 'taken') await saveLogTail(deps, record);
  const retryAt = intent ? undefined : await takeFromBudget(deps);
  if (retryAt !== undefined) {
    await setProgress(deps, record, {
      delayed: { until: retryAt, reason: 'It waits its turn under reaper.maxPerMinute.' },
    });
    return undefined;
  }
  const planned = intent ?? { at: clock.now(), reason, verdict: judgement.verdict };
  const latest = await updatePod(deps, facts.uid, (stored) => {
    // Another function may have finished this very reap in the meantime.
    const overtaken = stored.reap.done?.at !== record.reap.done?.at;
    return overtaken
      ? stored
      : {
          ...stored,
          log: 'taken',
          reap: { ...stored.reap, intent: stored.reap.intent ?? planned, delayed: undefined },
        };
  });
  if (!latest?.reap.intent) return undefined;
  if (pauseOf(await readReaperState(deps), judgement.verdict.pool))
    return void (await setProgress(deps, record, { intent: undefined }));

  try {
    await cluster.deletePod(facts, snapshot.stamp.rv, force);
  } catch (error) {
    // A 404 is podvigil's own doing only if it had tried before.
    if (hasKubeStatus(error, 409) || (hasKubeStatus(error, 404) && !intent)) return judgeAnew(deps, latest);
    if (!hasKubeStatus(error, 404)) throw error;
  }
  return recordReap(deps, facts, latest.reap.intent);
}

/** The delete was refused, so if the pod has gone by the next look, that is not podvigil's doing. */
const judgeAnew = (deps: Deps, record: PodRecord) => setProgress(deps, record, { intent: undefined });

/** Before a force, the node too is read live. */
async function nodeForLastLook(
  deps: Deps,
  record: PodRecord,
  { pod }: PodSnapshotObservation,
): Promise<NodeFacts | undefined> {
  const known = await readNode(deps, pod.node);
  if (!pod.node || !judgeInPool(deps.config, record.facts, known, deps.clock.now()).abandoned) return known;
  const { stamp, node, digest, ...rest } = await readNodeLive(deps, pod.node);
  const merged = mergeNode(known ?? noNodeFacts(pod.node), { ...rest, stamp, node, digest });
  return node || known?.newest?.node ? { ...merged, newest: { ...stamp, node, digest } } : merged;
}

async function putOff(deps: Deps, record: PodRecord, error: KubeError): Promise<void> {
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
