import type { NodeHistory, SuspectsRecord } from '../domain/nodes/suspects.ts';
import { findSuspects, MIN_DEATHS } from '../domain/nodes/suspects.ts';
import { blameIn, isSuccess, recent, WINDOW, withDeath, withSuccess } from '../domain/nodes/tally.ts';
import type { NodeSummary } from '../domain/records/node.ts';
import type { PodWrite } from '../domain/records/pod.ts';
import { forEachLimited } from '../lib/concurrency.ts';
import { isSameJson } from '../lib/json.ts';
import { HOUR, MINUTE, SECOND } from '../lib/time.ts';
import { SINGLETON_ID } from '../store/keys.ts';
import type { Deps } from './deps.ts';
import { editAndSchedule } from './tasks.ts';

/** Counts what ends on each node, and marks the nodes that stand out. */

const REVIEW_EVERY = 5 * MINUTE;
/** Deaths come in bursts, and those on other nodes may clear this one. */
const REVIEW_AFTER = 2 * SECOND;
const SUSPICION_LASTS = 2 * HOUR;

export async function tallyOutcome(deps: Deps, write: PodWrite): Promise<void> {
  const { store, clock } = deps;
  const [was, { verdict }] = [write.before?.verdict, write.after];
  const { node, pool, since } = verdict;
  const at = Math.min(clock.now(), Date.parse(since));
  if (!node || pool === null || at < clock.now() - WINDOW) return;
  if (isSuccess(verdict) && !(was && isSuccess(was)))
    await store.tallies.update(node, (tally) => withSuccess(tally, clock.now()));
  const blame = !(was && blameIn(was, at)) && blameIn(verdict, at);
  if (!blame) return;
  const { before, after } = await store.tallies.update(node, (tally) => withDeath(tally, blame, clock.now()));
  if (after !== before && (after?.deaths.length ?? 0) >= MIN_DEATHS) await reviewSoon(deps);
}

export async function reviewSoon(deps: Deps): Promise<void> {
  const dueAt = deps.clock.now() + REVIEW_AFTER;
  await editAndSchedule(deps, 'review-nodes', SINGLETON_ID, (record = { nodes: {} }) => {
    const isAboutTo = record.dueAt !== undefined && record.dueAt <= dueAt && record.dueAt > deps.clock.now();
    return isAboutTo ? undefined : { ...record, dueAt };
  });
}

export async function historiesOf({ store, clock }: Deps, nodes: NodeSummary[]): Promise<NodeHistory[]> {
  const tallies = await store.tallies.getEach(nodes.map(({ name }) => name));
  return nodes.map(({ name, problem, createdAt }) => ({
    name,
    problem,
    tally: recent(tallies.get(name), clock.now(), createdAt),
  }));
}

export async function reviewNodes(
  deps: Deps,
  id: string,
  { nodes: were }: SuspectsRecord,
): Promise<number | undefined> {
  const { store, clock } = deps;
  const existing: NodeSummary[] = [];
  for await (const { value } of store.nodes.existing().scan()) existing.push(value);
  const histories = await historiesOf(deps, existing);
  const nodes = findSuspects(histories);
  await forEachLimited(Object.keys({ ...were, ...nodes }), 8, (name) =>
    mark(deps, name, Object.hasOwn(nodes, name)),
  );

  const mayChange = histories.some(({ tally, problem }) => problem || tally.deaths.length >= MIN_DEATHS);
  await store.suspects.update(id, (record) =>
    isSameJson(record?.nodes, nodes) ? undefined : { ...record, nodes },
  );
  return mayChange ? clock.now() + REVIEW_EVERY : undefined;
}

/** The node's own timer then has its pods judged again. */
async function mark(deps: Deps, name: string, isSuspect: boolean): Promise<void> {
  const now = deps.clock.now();
  await editAndSchedule(deps, 'recheck-node', name, (record) => {
    const until = record?.facts.suspectUntil;
    if (!record || (isSuspect ? (until ?? 0) > now + SUSPICION_LASTS / 2 : until === undefined))
      return undefined;
    return {
      ...record,
      facts: { ...record.facts, suspectUntil: isSuspect ? now + SUSPICION_LASTS : undefined },
      dueAt: now,
    };
  });
}
