import type { Leader } from '../domain/records/watcher.ts';
import type { Variables } from '../domain/settings/variables.ts';
import type { ChangeSource } from './changes.ts';
import type { Clock } from './clock.ts';
import type { QueueHandler } from './invocation.ts';
import type { Log } from './log.ts';
import type { QueueName, Queues } from './queue.ts';
import type { Table } from './table.ts';

/** All that differs between the backends. No handler asks which of them it runs on. */
export interface Backend {
  table: Table;
  /** Where the table is, in words that no other installation would use. */
  place: string;
  /** What stays the same when the table is moved, and differs in a copy of it. By default it is `place`. */
  identity?: string;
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

/** What each adapter exports for the commands that run on a backend. */
export interface BackendAdapter {
  open(where: BackendLocation, clock: Clock, log: Log): Promise<HostedBackend>;
  /** The table alone. To read takes no lock and makes nothing, so the service may be running. */
  openTable(where: BackendLocation, use: 'read' | 'write'): Promise<Table>;
  /** Says whether `open` would work, and changes nothing. */
  check(where: BackendLocation, trial: Trial): Promise<Diagnosis[]>;
}

/** The embedded backend is in the folder `data`, and variables name the others. */
export interface BackendLocation {
  data?: string;
  variables: Variables;
}

/** Opens a backend, reads a record from it, and closes it. */
export type Trial = (open: (clock: Clock, log: Log) => Backend | Promise<Backend>) => Promise<void>;

/** With a `fix`, it is a fault, and `error` is what showed it. */
export interface Diagnosis {
  detail: string;
  fix?: string;
  error?: unknown;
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
