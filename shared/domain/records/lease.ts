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

/** One lease. A renewal writes only this, however many others its pod has. */
export interface LeaseRecord extends LeaseEntry {
  pool: string;
  holder?: string;
  key?: string;
  /** It was released, or found expired. An expired one is marked before its slot is freed, so no late renewal can revive it. */
  ended?: true;
}

/** The slots of one pod are one item, so one compare-and-set enforces the limit. */
export interface LeasesRecord {
  pod: PodRef;
  pool: string;
  /** Each lease as it was granted, by its key. Its expiry is the last one known, and says when to look again. */
  holds: Record<string, LeaseEntry>;
  /** How long the leases that broke had been held, in all. */
  brokenMs?: number;
  /** It is an ARC runner that has a job, and so is busy with no lease. */
  hasJob?: true;
  /** The pod may carry podvigil's label and annotations. `owed` until they are known to match the leases. */
  protection?: 'owed' | 'applied';
  /** When they next change by time alone. */
  reviewAt?: number;
  writtenAt: number;
}

export interface LeaseCount {
  leases: number;
}
