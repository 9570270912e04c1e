import type { Leader } from '../domain/records/watcher.ts';
import type { ChangeSource } from './changes.ts';
import type { QueueHandler } from './invocation.ts';
import type { QueueName, Queues } from './queue.ts';
import type { Table } from './table.ts';

/** All that differs between the backends. No handler asks which of them it runs on. */
export interface Backend {
  table: Table;
  /** Where the table is, in words that no other installation would use. */
  place: string;
  queues: Queues;
  changes: ChangeSource;
  elector: LeaderElector;
  /** How far the table is usually behind a queue that has been flushed. It is 0 where a flush waits for the table. */
  queueLagMs: number;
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

/** The WebSockets of clients that sleep. A backend has them where it is costly to hold a request open. */
export interface Sockets {
  url: string;
  /** A socket that has closed is no error. */
  post(socket: string, text: string): Promise<void>;
}
