import type { Verdict } from '../contract.ts';
import { mergePod } from '../domain/facts/merge-pod.ts';
import type { NodeFacts, PodFacts, PodObservation } from '../domain/facts/types.ts';
import { removedAt, withOwners } from '../domain/owners/evidence.ts';
import { linkedOwnersOf } from '../domain/owners/links.ts';
import {
  derivePodState,
  hasChanged,
  isDoomedByTime,
  newRecord,
  nodeNewlyLost,
} from '../domain/pod/derive.ts';
import type { Work } from '../domain/pod/pending-work.ts';
import { workToEnqueue } from '../domain/pod/pending-work.ts';
import { timeToReady } from '../domain/pod/time-to-ready.ts';
import { changedLinks } from '../domain/records/owner.ts';
import type { PodRecord } from '../domain/records/pod.ts';
import { isJudged } from '../domain/records/pod.ts';
import { poolNamed } from '../domain/settings/pools.ts';
import { nodeNameIn } from '../domain/verdict/evidence.ts';
import { isSameJson } from '../lib/json.ts';
import { DAY, MINUTE, SECOND } from '../lib/time.ts';
import type { Deps } from './deps.ts';
import { enqueue } from './enqueue.ts';
import { recordState } from './history.ts';
import { tryReadPodLive } from './live-read.ts';
import { noteBusyness } from './protection.ts';
import { recordDeath } from './report.ts';
import { ringForPod } from './rings.ts';
import { tallyOutcome } from './suspects.ts';

/** The one way in which a pod's record is written: change it, derive its state, then enqueue its pending work. */

/** For this long, news of a node or an owner can still explain a pod that has gone. */
export const LATE_EVIDENCE = 10 * MINUTE;

/** An etcd restore can bring back a pod that was reaped. */
const undoesDelete = ({ facts }: PodRecord, observation: PodObservation) =>
  observation.type === 'pod' &&
  !observation.pod.deletion &&
  observation.stamp.epoch > (facts.newest?.epoch ?? Infinity);

export function applyObservation(deps: Deps, observation: PodObservation): Promise<PodRecord | undefined> {
  const { ref } = observation;
  const confirms = observation.type === 'pod' ? !observation.replayed : observation.type === 'pod-missing';
  const change = (record = newRecord(ref)) => ({
    ...record,
    facts: mergePod(record.facts, observation),
    reap: undoesDelete(record, observation) ? { ...record.reap, done: undefined } : record.reap,
    vouchedAt: Math.max(record.vouchedAt, confirms ? observation.stamp.at : 0),
  });
  return reconcilePod(deps, ref.uid, change, { initial: observation.type === 'pod' && observation.initial });
}

/** Judges a pod again, for a timer or a change in its node, and enqueues its overdue work again. */
export const recheckPod = (deps: Deps, uid: string): Promise<PodRecord | undefined> =>
  reconcilePod(deps, uid, (record) => record, { retry: true });

export const updatePod = (
  deps: Deps,
  uid: string,
  change: (record: PodRecord) => PodRecord,
): Promise<PodRecord | undefined> => reconcilePod(deps, uid, (record) => record && change(record));

export async function reconcilePod(
  deps: Deps,
  uid: string,
  change: (record?: PodRecord) => PodRecord | undefined,
  { initial, retry = false }: { initial?: boolean; retry?: boolean } = {},
): Promise<PodRecord | undefined> {
  const { store, config, clock } = deps;
  let wroteHistory = false;
  let attempts = 0;
  let node: NodeFacts | undefined;
  // This runs again after a lost race, so all its effects are repeatable.
  const { before, after } = await store.pods.update(uid, async (old) => {
    const changed = change(old);
    if (!changed) return undefined;
    let derived = await derive(deps, old, changed, initial);
    // The news that its node is back, or that it is ready, may be held up in a queue that heartbeats pass.
    const lostNode = nodeNewlyLost(old?.verdict, derived.record.verdict);
    const isUnconfirmed = isDoomedByTime(
      old?.verdict,
      derived.record.verdict,
      changed.vouchedAt,
      clock.now(),
    );
    if (lostNode) await deps.nodes.refresh(lostNode);
    if (lostNode || isUnconfirmed)
      derived = await derive(deps, old, isUnconfirmed ? await withLivePod(deps, changed) : changed, initial);
    let { record } = derived;
    node = derived.node;
    // History goes first, so a crash repeats it and never loses it. After a lost race it is written again, to be right.
    if (isJudged(record) && (wroteHistory || isNews(old?.verdict, record.verdict)))
      wroteHistory = await recordState(deps, record);
    record = await recordDeath(deps, old, record, attempts++ > 0);
    await noteBusyness(deps, old, record);
    if (poolNamed(config, record.verdict?.pool)?.namespaces === '*')
      await store.namespaces.keep(
        record.facts.namespace,
        clock.now() + Math.max(config.historyFor, 365 * DAY),
      );
    return isSameJson(record, old) ? undefined : record;
  });
  if (!isJudged(after)) return after;
  await Promise.all([
    ringForPod(deps, before, after),
    ...workToEnqueue(before, after, clock.now(), retry).map((work) => enqueueWork(deps, uid, work)),
  ]);
  if (hasChanged(before?.verdict, after.verdict)) {
    announce(deps, after.verdict);
    await tallyOutcome(deps, before?.verdict, after.verdict);
  }
  const { pool } = after.verdict;
  const readyIn = timeToReady(before, after, clock.now());
  if (pool !== null && readyIn !== undefined)
    deps.metrics.observe('ready_seconds', readyIn / SECOND, { pool });
  const missedNews =
    (await missedOwnersNews(deps, before, after.facts)) ||
    (await missedNodeNews(deps, before?.verdict, after.verdict, node));
  return missedNews ? recheckPod(deps, uid) : after;
}

async function derive(
  deps: Deps,
  old: PodRecord | undefined,
  changed: PodRecord,
  initial: boolean | undefined,
) {
  const [status, node, facts] = await Promise.all([
    deps.status.read(),
    deps.nodes.read(nodeNameIn(changed.facts)),
    consultOwners(deps, old?.facts, changed.facts),
  ]);
  const context = { config: deps.config, node, status, now: deps.clock.now(), initial };
  return { record: derivePodState({ ...changed, facts }, context), node };
}

async function withLivePod(deps: Deps, record: PodRecord): Promise<PodRecord> {
  const live = await tryReadPodLive(deps, record.facts);
  const isOwn = live.status === 'found' && live.snapshot.ref.uid === record.facts.uid;
  return isOwn && live.snapshot.digest !== record.facts.newest?.digest
    ? { ...record, facts: mergePod(record.facts, live.snapshot) }
    : record;
}

/** The links go first: an owner that changes after it was read then finds the pod. */
async function consultOwners(deps: Deps, before: PodFacts | undefined, facts: PodFacts) {
  const links = changedLinks(before, facts, deps.clock.now(), deps.config.historyFor);
  await Promise.all(links.map(([owner, link]) => deps.store.links.put(owner, link)));
  return withStoredOwners(deps, facts);
}

async function withStoredOwners({ store }: Deps, facts: PodFacts): Promise<PodFacts> {
  const ids = linkedOwnersOf(facts);
  const owners = ids.length > 0 ? await store.owners.getMany(ids) : [];
  return withOwners(
    facts,
    owners.map((owner) => owner.facts),
  );
}

/** An owner that changed during the write saw the pod as it was before: not yet judged, there or deleted. */
async function missedOwnersNews(deps: Deps, old: PodRecord | undefined, after: PodFacts) {
  const before = isJudged(old) && old.facts;
  const wasTheSame = before && !before.newest === !after.newest && removedAt(before) === removedAt(after);
  return !wasTheSame && !isSameJson((await withStoredOwners(deps, after)).fromOwners, after.fromOwners);
}

/** A node that changed during the write did not find the pod, if this write is the one that lists it there. */
async function missedNodeNews(
  { store }: Deps,
  was: Verdict | undefined,
  { node }: Verdict,
  read?: NodeFacts,
) {
  return node !== null && node !== was?.node && !isSameJson((await store.nodes.get(node))?.facts, read);
}

const isNews = (was: Verdict | undefined, verdict: Verdict) =>
  was?.summary !== verdict.summary || was.pool === null || hasChanged(was, verdict);

function enqueueWork(deps: Deps, id: string, { type, at }: Work): Promise<boolean> {
  if (type === 'notices') return enqueue(deps, 'alerts', { type, id }, at);
  return type === 'reap'
    ? enqueue(deps, 'reap', { type, id }, at)
    : enqueue(deps, 'observations', { type, id }, at);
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
