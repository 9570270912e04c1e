import type { State, Verdict } from '../../contract.ts';
import type { Json } from '../../lib/json.ts';
import { abridge, truncate } from '../../lib/text.ts';
import { iso } from '../../lib/time.ts';
import type { PodRecord } from '../records/pod.ts';
import type { PoolJudgement } from '../verdict/judge-in-pool.ts';
import { settledAt } from './notifications.ts';

/** `explainOnOwner`: which verdicts are left as an Event on the pod's owner, or on a pod that has none, and in what words. */

const REASONS: Partial<Record<State, string>> = {
  failed: 'PodFailed',
  stuck: 'PodStuck',
  lost: 'PodLost',
  gone: 'PodGone',
};

/** `kubectl describe` finds an Event by kind and UID, but `kubectl events --for` also wants the version. */
const API_VERSIONS = new Map([
  ['Job', 'batch/v1'],
  ['ReplicaSet', 'apps/v1'],
  ['StatefulSet', 'apps/v1'],
  ['DaemonSet', 'apps/v1'],
  ['Pod', 'v1'],
]);

/** A static pod's owner is its node, whose Events belong in another namespace. */
const isWorthExplaining = ({ state, cause, owner }: Verdict) =>
  state in REASONS && cause?.kind !== 'deleted' && cause?.kind !== 'completed' && owner?.kind !== 'Node';

/** Each cause is explained once, however the pod moves from state to state. */
export function withPendingOwnerEvent(
  record: PodRecord,
  { verdict, pool }: PoolJudgement,
  now: number,
): PodRecord {
  const isWanted = pool?.explainOnOwner && !record.quiet && isWorthExplaining(verdict);
  const cause = isWanted ? verdict.cause?.kind : undefined;
  if (cause === record.ownerEvent?.cause) return record;
  return { ...record, ownerEvent: cause && { cause, dueAt: settledAt(record, verdict, now) } };
}

/** What a program needs of the verdict, once the pod has gone. */
export const OUTCOME_ANNOTATION = 'podvigil.dev/outcome';

/** Its name is fixed by the pod and the cause, so the API server refuses a repeat. */
export function ownerEventOf({ facts }: PodRecord, verdict: Verdict, at: number): Json {
  const { uid, namespace, name, placeholder, state, cause, summary, hint, work, retryable } = verdict;
  const owner = verdict.owner ?? { kind: 'Pod', name };
  const subject = placeholder ? '' : `Pod ${abridge(name, 100)}: `;
  return {
    metadata: {
      name: `podvigil-${cause?.kind}.${uid}`,
      annotations: { [OUTCOME_ANNOTATION]: JSON.stringify({ work, retryable, exitCode: cause?.exitCode }) },
    },
    involvedObject: {
      ...owner,
      apiVersion: API_VERSIONS.get(owner.kind),
      namespace,
      uid: placeholder || !verdict.owner ? uid : facts.newest?.pod.owner?.uid,
    },
    type: 'Warning',
    reason: placeholder ? 'PodNotCreated' : REASONS[state],
    message: truncate(`${subject}${abridge(summary, 500)}${hint ? ` Hint: ${hint}` : ''}`, 1000),
    source: { component: 'podvigil' },
    reportingComponent: 'podvigil',
    firstTimestamp: iso(at),
    lastTimestamp: iso(at),
    count: 1,
  };
}
