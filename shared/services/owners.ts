import type { JudgedPod } from '../domain/jobs/culprit.ts';
import { culpritAmong } from '../domain/jobs/culprit.ts';
import { lapseOf, placeholderFacts, withPlaceholder } from '../domain/jobs/placeholder.ts';
import { eventsAbout, hasGivenUp } from '../domain/owners/events.ts';
import { seenByPods, withOwners } from '../domain/owners/evidence.ts';
import { isGang } from '../domain/owners/gangs.ts';
import { noOwnerFacts } from '../domain/owners/merge-owner.ts';
import type { LinkRecord, OwnerRecord } from '../domain/records/owner.ts';
import { withOwnerObservation } from '../domain/records/owner.ts';
import type { JudgedPodRecord } from '../domain/records/pod.ts';
import { isJudged } from '../domain/records/pod.ts';
import type { Culprit, OwnerFacts, OwnerObservation } from '../domain/snapshots/owners.ts';
import { nodeNameIn } from '../domain/verdict/evidence.ts';
import { judgeInPool } from '../domain/verdict/judge-in-pool.ts';
import { forEachLimited } from '../lib/concurrency.ts';
import { isSameJson } from '../lib/json.ts';
import type { Deps } from './deps.ts';
import { judgePod, judgePods, LATE_EVIDENCE } from './pods.ts';
import { ring } from './rings.ts';
import { editAndSchedule } from './tasks.ts';

/** Writes an owner's record, and passes its news on to its pods and its placeholder. */

const MAX_PODS = 5000;

export async function applyOwnerObservation(deps: Deps, observation: OwnerObservation): Promise<void> {
  const { id } = observation.owner;
  const { before, after } = await editAndSchedule(deps, 'recheck-owner', id, (record) =>
    withOwnerObservation(record, observation, deps.clock.now(), deps.config.historyFor),
  );
  if (after?.facts.objects.Job && after !== before) {
    const { owners } = deps.store;
    await ring(deps, before?.facts.objects.Job ? owners.channel(id) : owners.jobsNamed(after.facts).channel);
  }
  if (
    after &&
    !isSameJson(seenByPods(after.facts), seenByPods(before?.facts ?? noOwnerFacts(observation.owner)))
  )
    await recheckOwner(deps, id, after);
}

/** An owner's newest pods, oldest first. */
export async function podsOf({ store }: Deps, owner: string): Promise<JudgedPodRecord[]> {
  const links: LinkRecord[] = [];
  const keepNewest = () => links.sort((a, b) => a.createdAt - b.createdAt).splice(0, links.length - MAX_PODS);
  for await (const link of store.links.of(owner)) if (links.push(link) > 2 * MAX_PODS) keepNewest();
  keepNewest();
  return (await store.pods.getMany(links.map(({ uid }) => uid))).filter(isJudged);
}

/** Passes an owner's news on. It is next due when its placeholder lapses, if it has one. */
export async function recheckOwner(
  deps: Deps,
  _: string,
  { facts: owner }: OwnerRecord,
): Promise<number | undefined> {
  const pods = await podsOf(deps, owner.id);
  if (hasGivenUp(owner) || isGang(owner)) await storeCulprit(deps, owner, pods);
  const goneSince = deps.clock.now() - LATE_EVIDENCE;
  const recent = pods.filter(({ facts }) => (facts.tombstone?.at ?? Infinity) > goneSince);
  await judgePods(
    deps,
    recent.map(({ facts }) => facts.uid),
  );
  const mayLackPod =
    eventsAbout(owner, 'refusal').length > 0 || (owner.objects.Job && owner.objects.Workload);
  return mayLackPod ? followRefusals(deps, owner.id) : undefined;
}

/** The pods' verdicts in the light of an owner's news, which their records may not have had yet. */
export async function judgeWithOwner(deps: Deps, owner: OwnerFacts, pods: JudgedPod[]): Promise<JudgedPod[]> {
  const judged = [...pods];
  await forEachLimited([...pods.entries()], 32, async ([index, pod]) => {
    if (pod.verdict.cause?.kind !== 'deleted' && pod.verdict.cause?.kind !== 'peer-failed') return;
    const facts = withOwners({ ...pod.facts, fromOwners: undefined }, [owner]);
    const node = await deps.nodes.read(nodeNameIn(facts));
    judged[index] = {
      facts,
      verdict: judgeInPool(deps.config, facts, node?.facts, deps.clock.now()).verdict,
    };
  });
  return judged;
}

export const findCulprit = async (
  deps: Deps,
  owner: OwnerFacts,
  pods: JudgedPod[],
): Promise<Culprit | undefined> =>
  culpritAmong(await judgeWithOwner(deps, { ...owner, culprit: undefined }, pods), owner);

/** It is stored before any peer is judged, so that the peers' alerts can name it. */
async function storeCulprit(deps: Deps, owner: OwnerFacts, pods: JudgedPod[]): Promise<void> {
  const culprit = await findCulprit(deps, owner, pods);
  await deps.store.owners.update(owner.id, (record) =>
    record && culprit && !isSameJson(culprit, record.facts.culprit)
      ? { ...record, facts: { ...record.facts, culprit } }
      : undefined,
  );
}

async function followRefusals(deps: Deps, id: string): Promise<number | undefined> {
  const { store, clock } = deps;
  const owner = (await store.owners.get(id))?.facts;
  if (!owner) return undefined;
  const sibling = owner.newestPod && (await store.pods.get(owner.newestPod.uid))?.facts.newest?.pod;
  const facts = placeholderFacts(owner, sibling);
  const lapsesAt = facts && lapseOf(facts);
  const standing = (lapsesAt ?? Infinity) > clock.now() ? facts : undefined;
  await judgePod(deps, id, (record) => withPlaceholder(record, standing));
  return standing && lapsesAt;
}
