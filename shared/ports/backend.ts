import type { NodeSnapshotObservation, PodSnapshotObservation } from '../domain/facts/observe.ts';
import type { Leader } from '../domain/records/watcher.ts';
import type { ChangeSource } from './changes.ts';
import type { QueueHandler } from './invocation.ts';
import type { QueueName, Queues } from './queue.ts';
import type { Sockets } from './sockets.ts';
import type { Table } from './table.ts';

/** All that differs between the backends. No handler asks which of them it runs on. */
export interface Backend {
  table: Table;
  queues: Queues;
  changes: ChangeSource;
  elector: LeaderElector;
  barrier: IngestBarrier;
  /** With these, a client that waits is answered at once, and rung when there is news. */
  sockets?: Sockets;
  /** Why nothing can be stored just now, where the backend can know that. */
  storageFault?(): string | undefined;
  /** When the table last came back from an outage, during which no client could renew anything. */
  recoveredAt?(): number;
}

/** A backend for `podvigil serve`, which also does what Lambda's event sources and schedules would. */
export interface HostedBackend extends Backend {
  sweepEveryMs: number;
  /** Hands batches to the handlers until the signal fires, and resolves once those under way are done. */
  consume(handlers: Record<QueueName, QueueHandler>, signal: AbortSignal): Promise<void>;
}

export interface LeaderElector {
  /** Whether a new watcher may take the lead from the one on record. */
  isVacant(leader: Leader | undefined, now: number): boolean;
}

export type Snapshot = PodSnapshotObservation | NodeSnapshotObservation;

/** Lets the watcher wait until what the queue has accepted is in the table. */
export interface IngestBarrier {
  /** A list is compared with the table, which may be behind its queue. An unplanned one is repeated after this. */
  repeatListAfterMs: number;
  track(snapshot: Snapshot): void;
  /** `unstored` returns those of the snapshots that the table does not have yet. */
  wait(unstored: (snapshots: Snapshot[]) => Promise<Snapshot[]>, signal: AbortSignal): Promise<void>;
}
