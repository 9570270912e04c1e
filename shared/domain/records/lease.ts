import type { Cause } from '../../contract.ts';
import type { PodRef } from '../facts/types.ts';

export interface LeaseEntry {
  ttl: number;
  grantedAt: number;
  expiresAt: number;
  /** As they were at the grant. A change in either means that the holder's work was lost. */
  restarts: number;
  bootId?: string;
  broken?: { cause: Cause; summary: string };
}

/** All the leases on one pod are one item, so one compare-and-set enforces the limit. */
export interface LeasesRecord {
  pod: PodRef;
  pool: string;
  /** Each lease, by its key. */
  holds: Record<string, LeaseEntry>;
  /** The pod may carry podvigil's annotations. `owed` until they are known to match the leases. */
  protection?: 'owed' | 'applied';
  writtenAt: number;
}

export interface LeaseCount {
  leases: number;
}
