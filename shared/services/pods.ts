/** The two ways in which a pod's record is written: `judgePod` works its verdict out again, and `notePod` does not. */

import { mergePod } from '../domain/facts/merge-pod.ts';
import { trustedTime } from '../domain/freshness.ts';
import { withOwners } from '../domain/owners/evidence.ts';
import { gangOf } from '../domain/owners/gangs.ts';
import { noOwnerFacts } from '../domain/owners/merge-owner.ts';
import { derivePodState, isNewlyTimedOut, newRecord } from '../domain/pod/derive.ts';
import { addedTasks, pendingTasks, withDueTimes } from '../domain/pod/pending-tasks.ts';
import { timeToReady } from '../domain/pod/timeline.ts';
import type { PodRecord, PodWrite } from '../domain/records/pod.ts';
import { createdAtOf, isJudged } from '../domain/records/pod.ts';
import { poolNamed } from '../domain/settings/pools.ts';
import type { PodObservation } from '../domain/snapshots/types.ts';
import { hasChanged, isDeath } from '../domain/verdict/outcome.ts';
import { forEachLimited } from '../lib/concurrency.ts';
import { isSameJson } from '../lib/json.ts';
import { DAY, HOUR, MINUTE, SECOND } from '../lib/time.ts';
import { type Deps, withNewestConfig } from './deps.ts';
import { writeStateHistory } from './history.ts';
import { moveSlotsToPod } from './leases.ts';
import { tryReadPodLive } from './live-read.ts';
import type { PodInputs } from './pod-inputs.ts';
import { linkToOwners, readInputs } from './pod-inputs.ts';
import { writeEnding } from './report.ts';
import { ringForPod, ringForPool } from './rings.ts';
import { tallyOutcome } from './suspects.ts';
import { editAndSchedule, schedule } from './tasks.ts';

/** For this long, news of a node or an owner can still explain a pod that has gone. */
export const LATE_EVIDENCE = 10 * MINUTE;

type Step = (deps: Deps, write: PodWrite) => unknown;

/** If we crash between these and the pod's write, the message is delivered again. They are then repeated, not lost. */
const BEFORE_WRITE: Step[] = [writeStateHistory, writeEnding, linkToJob, keepNamespace, ringForPool];
/** A crash may lose these, and never doubles them. */
const AFTER_WRITE: Step[] = [scheduleTasks, ringForPod, moveSlots, tallyOutcome, tellGang, announce];

/**
 * The steps share a commit. A failure waits for the others, so that none of them outlasts this write and undoes a later
 * one. `forEachLimited` would do that too, and slows every observation by 4%.
 */
async function beforeWrite(deps: Deps, write: PodWrite): Promise<void> {
  for (const result of await Promise.allSettled(BEFORE_WRITE.map((step) => step(deps, write))))
    if (result.status === 'rejected') throw result.reason;
}

/** An etcd restore can bring back a pod that was reaped. */
const undoesDelete = ({ facts }: PodRecord, observation: PodObservation) =>
  observation.type === 'pod' &&
  !observation.pod.deletion &&
  observation.stamp.epoch > (facts.newest?.epoch ?? Infinity);

function withObservation(record: PodRecord, observation: PodObservation): PodRecord {
  const confirms = observation.type === 'pod' ? !observation.replayed : observation.type === 'pod-missing';
  return {
    ...record,
    facts: mergePod(record.facts, observation),
    reap: undoesDelete(record, observation) ? { ...record.reap, done: undefined } : record.reap,
    confirmedAt: Math.max(record.confirmedAt, confirms ? observation.stamp.at : 0),
  };
}

export const applyObservation = (deps: Deps, observation: PodObservation): Promise<PodRecord | undefined> =>
  judgePod(
    deps,
    observation.ref.uid,
    (record = newRecord(observation.ref)) => withObservation(record, observation),
    observation.type === 'pod' && observation.initial,
  );

/**
 * Changes a pod's facts, and derives the rest of its record from those and from its inputs. An input that changes has
 * its pods judged again, but that can miss a write that is under way: it finds no link yet, or judges the old facts and
 * has nothing to store. So each write reads its inputs once more afterwards, and judges again if one has moved.
 * The config is such an input too: a task that began before a reload would put the pod back into its old pool.
 */
export async function judgePod(
  ofTask: Deps,
  uid: string,
  change: (record?: PodRecord) => PodRecord | undefined = (record) => record,
  initial?: boolean,
): Promise<PodRecord | undefined> {
  for (let edit = change; ; edit = (record) => record) {
    const deps = withNewestConfig(ofTask);
    let inputs: PodInputs | undefined;
    const { before, after } = await deps.store.pods.update(uid, async (old, isRetry) => {
      const changed = edit(old);
      if (!changed) return undefined;
      await linkToOwners(deps, old?.facts, changed.facts);
      const derived = await deriveConfirmed(deps, changed, initial);
      inputs = derived.inputs;
      const { record } = derived;
      if (isJudged(record)) await beforeWrite(deps, { before: old, after: record, isRetry });
      return isSameJson(record, old) ? undefined : record;
    });
    if (after === before || !isJudged(after)) return after;
    const [latest] = await Promise.all([
      readInputs(deps, after.facts),
      ...AFTER_WRITE.map((step) => step(deps, { before, after })),
    ]);
    if (isSameJson(latest, inputs) && deps.config === deps.liveConfig.current) return after;
  }
}

/** For when an input of theirs has changed. */
export const judgePods = (deps: Deps, uids: string[]): Promise<void> =>
  forEachLimited(uids, 32, (uid) => judgePod(deps, uid));

/** How far a pod's tasks have come. None of it bears on the verdict. */
type Progress = Partial<
  Pick<
    PodRecord,
    'notifications' | 'sequence' | 'threads' | 'log' | 'ownerEvent' | 'reap' | 'timeline' | 'putOff' | 'ci'
  >
>;

/** Bookkeeping. It reads no other record, and leaves the verdict as it is. */
export async function notePod(
  deps: Deps,
  uid: string,
  note: (record: PodRecord) => Progress | undefined,
): Promise<PodRecord | undefined> {
  const { before, after } = await deps.store.pods.update(uid, (record) => {
    const progress = record && note(record);
    return record && progress && withDueTimes({ ...record, ...progress }, deps.config.historyFor);
  });
  if (after) await scheduleTasks(deps, { before, after });
  return after;
}

/** The task for a pod's timer, and for the sweep. Its other tasks are asked for again, since their messages may be lost. */
export async function recheckPod(deps: Deps, uid: string, record: PodRecord): Promise<void> {
  const now = deps.clock.now();
  const overdue = pendingTasks(record).filter(({ type, at }) => type !== 'recheck-pod' && at <= now);
  await judgePod(deps, uid);
  await Promise.all(overdue.map(({ type }) => schedule(deps, type, uid, now)));
}

/** Facts that were confirmed this lately need no live read. */
const STILL_FRESH = 2 * SECOND;

/**
 * Heartbeats can overtake observations, so the news that a pod is ready, or that its node is back, may still be in the
 * queue when a timeout passes. The cluster is asked first. If it gives no answer, the pod's clock stands still.
 */
async function deriveConfirmed(deps: Deps, changed: PodRecord, initial: boolean | undefined) {
  const { clock, nodes } = deps;
  const trusted = trustedTime(changed, await deps.status.read(), clock.now());
  const derived = await derive(deps, changed, trusted, initial);
  const { verdict } = derived.record;
  if (!isNewlyTimedOut(changed.verdict, verdict)) return derived;

  if (verdict.state === 'lost' && verdict.node) await nodes.refresh(verdict.node);
  if (clock.now() - changed.confirmedAt <= STILL_FRESH) return derive(deps, changed, trusted, initial);
  const live = await tryReadPodLive(deps, changed.facts);
  if (live.status === 'unreachable')
    return derive(deps, changed, Math.min(trusted, changed.confirmedAt), initial);
  const isOwn = live.status === 'found' && live.snapshot.ref.uid === changed.facts.uid;
  const hasMoved = isOwn && live.snapshot.digest !== changed.facts.newest?.digest;
  return derive(deps, hasMoved ? withObservation(changed, live.snapshot) : changed, trusted, initial);
}

async function derive(deps: Deps, record: PodRecord, judgedAt: number, initial: boolean | undefined) {
  const { id: installation } = await deps.installation();
  const inputs = await readInputs(deps, record.facts);
  const context = { ...inputs, config: deps.config, installation, judgedAt, now: deps.clock.now(), initial };
  return {
    inputs,
    record: derivePodState({ ...record, facts: withOwners(record.facts, inputs.owners) }, context),
  };
}

/** So that the address of its job's page finds it, for as long as its record is kept. */
async function linkToJob({ store }: Deps, { before, after }: PodWrite): Promise<void> {
  const { jobKey, facts } = after;
  const hasGone = (record?: PodRecord) => record?.verdict?.state === 'gone' || record?.verdict?.pool === null;
  if (!jobKey || (jobKey === before?.jobKey && hasGone(before) === hasGone(after))) return;
  await store.links.put(jobKey, {
    uid: facts.uid,
    createdAt: createdAtOf(after),
    expiresAt: hasGone(after) ? after.expiresAt : undefined,
  });
}

async function keepNamespace(
  { config, store, clock }: Deps,
  { after: { verdict } }: PodWrite,
): Promise<void> {
  if (poolNamed(config, verdict.pool)?.namespaces === '*')
    await store.namespaces.keep(verdict.namespace, clock.now() + Math.max(config.historyFor, 365 * DAY));
}

function scheduleTasks(deps: Deps, { before, after }: { before: PodRecord | undefined; after: PodRecord }) {
  const added = addedTasks(before, after, deps.clock.now());
  return Promise.all(added.map(({ type, at }) => schedule(deps, type, after.facts.uid, at)));
}

async function moveSlots(deps: Deps, { before, after: { verdict } }: PodWrite): Promise<void> {
  if (isJudged(before) && before.verdict.pool !== verdict.pool) await moveSlotsToPod(deps, verdict.uid);
}

/** Its peers may be falling too, so the first of them is looked for a moment later. */
async function tellGang(deps: Deps, { before, after: { verdict } }: PodWrite): Promise<void> {
  const gang =
    isDeath(verdict) &&
    !verdict.cause?.peer &&
    hasChanged(before?.verdict, verdict) &&
    gangOf(verdict.namespace, verdict);
  if (!gang) return;
  const now = deps.clock.now();
  await editAndSchedule(deps, 'recheck-owner', gang.id, (record = { facts: noOwnerFacts(gang) }) =>
    (record.dueAt ?? 0) > now
      ? undefined
      : { ...record, dueAt: now + SECOND, expiresAt: now + Math.max(deps.config.historyFor, HOUR) },
  );
}

function announce({ metrics, log, clock }: Deps, { before, after }: PodWrite): void {
  const { pool, namespace, name, state, cause, summary } = after.verdict;
  if (pool === null || !hasChanged(before?.verdict, after.verdict)) return;
  metrics.count('verdicts_total', { pool, state, cause: cause?.kind ?? 'none' });
  const readyIn = timeToReady(before, after, clock.now());
  if (readyIn !== undefined) metrics.observe('ready_seconds', readyIn / SECOND, { pool });
  const notable =
    cause &&
    state !== 'starting' &&
    state !== 'gone' &&
    cause.kind !== 'deleted' &&
    cause.kind !== 'completed';
  log[notable ? 'info' : 'debug'](summary, { pool, pod: `${namespace}/${name}`, state, cause: cause?.kind });
}
