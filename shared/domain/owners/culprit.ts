import type { Verdict } from '../../contract.ts';
import { compareText } from '../../lib/text.ts';
import { earliest, latest } from '../../lib/time.ts';
import type { PodFacts } from '../facts/types.ts';
import { endedWell } from '../verdict/containers.ts';
import { isDoomed } from '../verdict/judge.ts';
import { isNamedByOwner, removedAt } from './evidence.ts';
import type { Culprit } from './types.ts';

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
 * with its first member.
 */
export function culpritAmong(pods: JudgedPod[]): Culprit | undefined {
  const madeGood = new Set(
    pods.flatMap((pod) => (pod.verdict.cause?.kind === 'completed' ? (indexOf(pod) ?? []) : [])),
  );
  const struck = pods
    .flatMap((pod) => {
      const { uid, name, state, cause, summary, retryable } = pod.verdict;
      const isStruck = cause && isDoomed(state) && cause.kind !== 'completed' && cause.kind !== 'peer-failed';
      const isOwnersDoing = cause?.kind === 'deleted' && isNamedByOwner(pod.facts);
      // An owner does not count a pod that never started.
      const isOnlyWaiting = state === 'stuck' && cause?.exitCode === null;
      return isStruck && !isOwnersDoing && !isOnlyWaiting && !madeGood.has(indexOf(pod) ?? '')
        ? { uid, name, kind: cause.kind, summary, retryable, at: struckAt(pod) }
        : [];
    })
    .sort(
      (a, b) =>
        a.at - b.at ||
        Number(a.kind === 'deleted') - Number(b.kind === 'deleted') ||
        compareText(a.name, b.name),
    );
  const newestAt = pods.reduce((last, { facts }) => Math.max(last, facts.newest?.pod.createdAt ?? 0), 0);
  return struck.find(({ at }) => at >= newestAt) ?? struck.at(-1) ?? deletedByOther(pods);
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
