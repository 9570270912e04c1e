import type { Verdict } from '../contract.ts';
import { mergePod } from '../domain/facts/merge-pod.ts';
import type { PodObservation } from '../domain/facts/types.ts';
import { derivePodState, hasChanged, newRecord } from '../domain/pod/derive.ts';
import type { PodRecord } from '../domain/records.ts';
import { nodeNameIn } from '../domain/verdict/evidence.ts';
import { isSameJson } from '../lib/json.ts';
import type { Deps } from './deps.ts';
import { enqueue } from './enqueue.ts';
import { belongsInHistory, writeHistory } from './history.ts';
import { readNode } from './nodes.ts';
import { readStatus } from './status.ts';

/** The one way in which a pod's record is written: change it, settle it, then ask for whatever it is owed. */

/** An etcd restore can bring back a pod that was reaped. */
const undoesDelete = ({ facts }: PodRecord, observation: PodObservation) =>
  observation.type === 'pod' &&
  !observation.pod.deletion &&
  observation.stamp.epoch > (facts.newest?.epoch ?? Infinity);

export function applyObservation(deps: Deps, observation: PodObservation): Promise<PodRecord | undefined> {
  const { ref } = observation;
  const vouches = observation.type === 'pod' ? !observation.replayed : observation.type === 'pod-missing';
  const change = (record = newRecord(ref)) => ({
    ...record,
    facts: mergePod(record.facts, observation),
    reap: undoesDelete(record, observation) ? { ...record.reap, done: undefined } : record.reap,
    vouchedAt: Math.max(record.vouchedAt, vouches ? observation.stamp.at : 0),
  });
  return revise(deps, ref.uid, change, { initial: observation.type === 'pod' && observation.initial });
}

/** Judges a pod again, for a timer or a change in its node, and asks anew for all that it is owed. */
export const recheckPod = (deps: Deps, uid: string): Promise<PodRecord | undefined> =>
  revise(deps, uid, (record) => record, { insist: true });

export const updatePod = (
  deps: Deps,
  uid: string,
  change: (record: PodRecord) => PodRecord,
): Promise<PodRecord | undefined> => revise(deps, uid, (record) => record && change(record), {});

async function revise(
  deps: Deps,
  uid: string,
  change: (record?: PodRecord) => PodRecord | undefined,
  { initial, insist }: { initial?: boolean; insist?: boolean },
) {
  const { store, config, clock } = deps;
  let wroteHistory = false;
  const { before, after } = await store.pods.update(uid, async (old) => {
    const changed = change(old);
    if (!changed) return undefined;
    const [status, node] = await Promise.all([readStatus(deps), readNode(deps, nodeNameIn(changed.facts))]);
    const record = derivePodState(changed, { config, node, status, now: clock.now(), initial });

    // History goes first, so a crash repeats it and never loses it. After a lost race it is written again, to be right.
    const { verdict } = record;
    if (verdict && belongsInHistory(verdict) && (wroteHistory || isNews(old?.verdict, verdict))) {
      await writeHistory(
        deps,
        'state',
        verdict,
        Math.min(clock.now(), Date.parse(record.timeline.at(-1)?.at ?? verdict.since)),
      );
      wroteHistory = true;
    }
    return isSameJson(record, old) ? undefined : record;
  });
  if (after?.verdict)
    await askForWhatIsOwed(deps, insist ? undefined : before, after, timerOf(before) !== timerOf(after));
  if (after?.verdict && hasChanged(before?.verdict, after.verdict)) announce(deps, after.verdict);
  return after;
}

const isNews = (was: Verdict | undefined, verdict: Verdict) =>
  was?.summary !== verdict.summary || hasChanged(was, verdict);

/** A retry of what is owed is the sweep's business; only a real timer is worth a message of its own. */
const timerOf = (record: PodRecord | undefined) =>
  record?.notices.length === 0 && record.log !== 'owed' && !record.reap.intent ? record.dueAt : undefined;

async function askForWhatIsOwed(
  deps: Deps,
  before: PodRecord | undefined,
  after: PodRecord,
  timerMoved: boolean,
) {
  const id = after.facts.uid;
  const now = deps.clock.now();
  const isDue = (record?: PodRecord) =>
    record?.reap.answer?.decision === 'due' && (record.reap.delayed?.until ?? 0) <= now;
  const [notice] = after.notices;
  const reaperIsNeeded =
    (isDue(after) && !isDue(before)) ||
    (after.log === 'owed' && before?.log !== 'owed') ||
    (after.reap.intent && !before);
  const isTimer = timerMoved && (timerOf(after) ?? 0) > now;
  await Promise.all([
    notice &&
      notice.sequence !== before?.notices[0]?.sequence &&
      enqueue(deps, 'alerts', { type: 'notices', id }, notice.notBefore),
    reaperIsNeeded && enqueue(deps, 'reap', { type: 'reap', id }),
    isTimer && enqueue(deps, 'observations', { type: 'recheck-pod', id }, after.dueAt),
  ]);
}

function announce({ metrics, log }: Deps, { pool, namespace, name, state, cause, summary }: Verdict) {
  if (pool === null) return;
  metrics.count('verdicts_total', { pool, state, cause: cause?.kind ?? 'none' });
  const notable =
    cause &&
    state !== 'starting' &&
    state !== 'gone' &&
    cause.kind !== 'deleted' &&
    cause.kind !== 'completed';
  log[notable ? 'info' : 'debug'](summary, { pool, pod: `${namespace}/${name}`, state, cause: cause?.kind });
}
