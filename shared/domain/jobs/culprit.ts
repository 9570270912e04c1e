import type { Verdict } from '../../contract.ts';
import { compareText } from '../../lib/text.ts';
import { earliest, latest, SECOND } from '../../lib/time.ts';
import { endedWell, looksKilled } from '../facts/containers.ts';
import { hasGivenUp } from '../owners/events.ts';
import { isNamedByOwner, removedAt } from '../owners/evidence.ts';
import { isGang } from '../owners/gangs.ts';
import type { PodFacts } from '../snapshots/facts.ts';
import type { Culprit, OwnerFacts } from '../snapshots/owners.ts';
import { isDoomed } from '../verdict/outcome.ts';

/** Which pod made its owner give up. */

export interface JudgedPod {
  facts: PodFacts;
  verdict: Verdict;
}

function struckAt({ facts, verdict }: JudgedPod): number {
  const { runs, disruptions } = facts.memory;
  const crashedAt = latest(...runs.filter((run) => !endedWell(run)).map(({ finishedAt }) => finishedAt));
  const ownEnd = verdict.cause?.kind === 'deleted' ? undefined : crashedAt;
  return earliest(ownEnd, disruptions[0]?.at, removedAt(facts)) ?? Date.parse(verdict.since);
}

/** Its place in an Indexed Job. A JobSet's pods belong to several Jobs. */
function indexOf({ facts }: JudgedPod): string | undefined {
  const pod = facts.newest?.pod;
  const index = pod?.labels['batch.kubernetes.io/job-completion-index'];
  return index && `${pod?.owner?.uid} ${index}`;
}

/**
 * Pods that were replaced are passed over. Of the rest the first to be struck is blamed, since a gang falls
 * with its first member. A Job's `podFailurePolicy` names the pod itself.
 */
export function culpritAmong(pods: JudgedPod[], owner: OwnerFacts): Culprit | undefined {
  const madeGood = new Set(
    pods.flatMap((pod) => (pod.verdict.cause?.kind === 'completed' ? (indexOf(pod) ?? []) : [])),
  );
  // Within one second, a blow from outside comes before a kill, that before a plain exit, and that before a delete.
  const rankOf = ({ kind, killed }: Culprit) =>
    kind === 'deleted' ? 3 : kind === 'exit-error' ? (killed ? 1 : 2) : 0;
  const struck = pods
    .flatMap((pod) => {
      const { uid, name, state, cause, summary, retryable } = pod.verdict;
      const isStruck =
        cause &&
        isDoomed(state) &&
        cause.kind !== 'completed' &&
        cause.kind !== 'peer-failed' &&
        pod.verdict.work !== 'cancelled';
      // A gang's operator removes members as it scales, so there a delete alone fells nobody.
      const isOwnersDoing =
        cause?.kind === 'deleted' && (isNamedByOwner(pod.facts) || (isGang(owner) && !hasGivenUp(owner)));
      // An owner does not count a pod that never started.
      const isOnlyWaiting = state === 'stuck' && cause?.exitCode === null;
      const killed = looksKilled({ code: cause?.exitCode ?? 0 }) || undefined;
      return isStruck && !isOwnersDoing && !isOnlyWaiting && !madeGood.has(indexOf(pod) ?? '')
        ? { uid, name, kind: cause.kind, killed, summary, retryable, at: struckAt(pod) }
        : [];
    })
    .sort(
      (a, b) =>
        Math.floor(a.at / SECOND) - Math.floor(b.at / SECOND) ||
        rankOf(a) - rankOf(b) ||
        compareText(a.name, b.name),
    );
  const rule = owner.events.find(({ reason }) => reason === 'PodFailurePolicy');
  const named = struck.find(({ name }) => rule?.message.includes(`${owner.namespace}/${name} `));
  const newestAt = pods.reduce((last, { facts }) => Math.max(last, facts.newest?.pod.createdAt ?? 0), 0);
  return named ?? struck.find(({ at }) => at >= newestAt) ?? struck.at(-1) ?? deletedByOther(pods);
}

/** A delete in the second in which the owner failed looks like the owner's own, unless the owner names all the others. */
function deletedByOther(pods: JudgedPod[]): Culprit | undefined {
  const [pod, another] = pods.filter(
    (each) => !isNamedByOwner(each.facts) && each.verdict.cause?.kind !== 'completed',
  );
  if (another || pod?.verdict.cause?.kind !== 'peer-failed') return undefined;
  const { uid, name } = pod.verdict;
  return { uid, name, kind: 'deleted', summary: 'Deleted.', retryable: true, at: removedAt(pod.facts) ?? 0 };
}
