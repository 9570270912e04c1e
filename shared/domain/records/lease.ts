import type { Cause } from '../../contract.ts';
import { earliest } from '../../lib/time.ts';
import type { PodRef } from '../snapshots/types.ts';
import type { Span } from './span.ts';

export interface LeaseEntry {
  ttl: number;
  grantedAt: number;
  expiresAt: number;
  /** As they were at the grant. A change in either means that the holder's work was lost. */
  restarts: number;
  bootId?: string;
  /** The restarts of the other containers that may be the main one, by name. */
  otherRestarts?: Record<string, number>;
  broken?: { cause: Cause; summary: string };
  /** It continues an expired lease, whose span ends there. */
  countedUntil?: number;
}

/** One lease. A renewal writes only this, however many others its pod has. */
export interface LeaseRecord extends LeaseEntry {
  pool: string;
  namespace?: string;
  /** Set once it holds its pod no more. */
  span?: Span;
  holder?: string;
  key?: string;
  /** An expired one is marked before its slot is freed, so no late renewal can revive it. */
  ended?: 'released' | 'expired';
}

export interface LostLeases {
  /** The latest of their grants. */
  grantedAt: number;
  /** How long they had been held, in all. */
  ms: number;
}

/** The slots of one pod are one item, so one compare-and-set enforces the limit. */
export interface SlotsRecord {
  pod: PodRef;
  pool: string;
  /** Each lease as it was granted, by its key. Its expiry is the last one known, and says when to look again. */
  leases: Record<string, LeaseEntry>;
  /** The leases that last broke, and have given up their slots. */
  lost?: LostLeases & { at: number };
  /** How many leases were released in each of the last hours, by the hour's start, and when to pass that on to the report. */
  released?: { byHour: Record<string, number>; countAt?: number };
  /** When the pod last went from no lease to one. */
  leasedSince?: number;
  /** The pod has marks of this installation's that bear no claim yet. Only the migration from format 1 knows of those. */
  hasUnclaimedMarks?: true;
  writtenAt: number;
  dueAt?: number;
}

export interface LeaseCount {
  leases: number;
}

/** The holders of later leases are still at work, so a backup takes no slot back. Those that are over are soon freed. */
export const withAllLeases = (record: SlotsRecord, present: SlotsRecord | undefined): SlotsRecord => ({
  ...record,
  ...present,
  leases: { ...record.leases, ...present?.leases },
  dueAt: earliest(record.dueAt, present?.dueAt),
});

/** Nor does it undo a renewal or a release. */
export const furthestOn = (record: LeaseRecord, present: LeaseRecord | undefined): LeaseRecord =>
  present && (present.ended || (!record.ended && present.expiresAt > record.expiresAt)) ? present : record;
