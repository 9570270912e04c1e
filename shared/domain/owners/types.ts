import type { JobIdentity } from '../../contract.ts';

/** What a pod's owners say of it. It is copied into the pod's facts, so that a verdict needs no other read. */
export interface OwnerEvidence {
  job?: { [Field in keyof JobIdentity]?: string };
}
