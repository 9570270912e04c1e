import { earliest, MINUTE } from '../../lib/time.ts';
import { noFacts } from '../facts/merge-pod.ts';
import { standingRefusals } from '../owners/events.ts';
import { existing } from '../owners/merge-owner.ts';
import { newRecord } from '../pod/derive.ts';
import type { PodRecord } from '../records/pod.ts';
import type { PodFacts } from '../snapshots/facts.ts';
import type { OwnerFacts } from '../snapshots/owners.ts';
import type { PodSnapshot } from '../snapshots/types.ts';
import { explainAdmission } from '../verdict/causes/admission.ts';
import { UNSEEN } from '../verdict/evidence.ts';

/** A placeholder stands for the pod that an owner cannot create. Its facts follow from the owner's. */

/** A controller tries again at least every 17 minutes, so a refusal that is not repeated by then is over. */
const REFUSAL_LASTS = 30 * MINUTE;

/** `sibling` is another pod of the owner, for when its template is not known. Undefined if no pod is missing. */
export function placeholderFacts(owner: OwnerFacts, sibling: PodSnapshot | undefined): PodFacts | undefined {
  const refusals = standingRefusals(owner);
  const last = refusals.at(-1);
  if (!last) return neverAdmitted(owner);
  const createdAt = Math.max(
    owner.newestPod?.createdAt ?? 0,
    Math.min(...refusals.map(({ firstAt }) => firstAt)),
  );
  const { kind, name } = owner;
  return {
    ...standInFor(owner, createdAt, last.at, sibling),
    fromOwners: { events: [{ ...last, on: { kind, name } }] },
  };
}

/** A Job that Kueue can never admit stays suspended, and so never tries to make a pod. */
function neverAdmitted(owner: OwnerFacts): PodFacts | undefined {
  const [job, workload] = [existing(owner, 'Job'), existing(owner, 'Workload')];
  if (!job?.suspended || job.deleting || job.conditions.length > 0 || !workload) return undefined;
  const { clears, at = job.createdAt ?? 0 } = explainAdmission(owner.namespace, workload);
  return clears && { ...standInFor(owner, at, at), fromOwners: { workload } };
}

/** Kueue says its word once and takes it back, whereas a controller repeats its refusal. */
export const lapseOf = ({ fromOwners, newest }: PodFacts): number | undefined =>
  fromOwners?.workload ? undefined : (newest?.at ?? 0) + REFUSAL_LASTS;

/** A pod of the owner's that does not exist. */
export function standInFor(
  owner: OwnerFacts,
  createdAt: number,
  at: number,
  sibling?: PodSnapshot,
): PodFacts {
  const { id: uid, kind, namespace, name } = owner;
  const {
    labels = {},
    annotations,
    requests,
    defaultContainer,
    containers = [],
  } = (owner.objects.Job ?? owner.objects.EphemeralRunner)?.snapshot?.template ?? sibling ?? {};
  const pod: PodSnapshot = {
    ...UNSEEN,
    createdAt,
    labels,
    annotations,
    requests,
    defaultContainer,
    owner: { kind, name, uid },
    containers: containers.map(({ name, role, image }) => ({ name, role, image, ready: false, restarts: 0 })),
  };
  return {
    ...noFacts({ uid, namespace, name }),
    placeholder: 'standing',
    newest: { epoch: 0, rv: '0', at, pod, digest: '' },
  };
}

/** The record of a placeholder with these facts, or with none, dropped. Undefined if there never was one. */
export function withPlaceholder(
  record: PodRecord | undefined,
  facts: PodFacts | undefined,
): PodRecord | undefined {
  if (!facts?.newest) return record && { ...record, facts: { ...record.facts, placeholder: 'dropped' } };
  const { newest } = facts;
  // An owner forgets its earliest refusals, and the wait must not begin again when it does.
  const since = record?.facts.placeholder === 'standing' ? record.facts.newest?.pod.createdAt : undefined;
  const pod = { ...newest.pod, createdAt: earliest(since, newest.pod.createdAt) };
  return {
    ...(record ?? newRecord(facts)),
    facts: { ...facts, newest: { ...newest, pod } },
    confirmedAt: newest.at,
  };
}
