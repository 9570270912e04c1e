import type { WatcherStatus } from '../domain/freshness.ts';
import type { OwnerObservation } from '../domain/snapshots/owners.ts';
import type { NodeObservation, PodObservation } from '../domain/snapshots/types.ts';

/** Tells these sleeping clients to look again. */
export interface Ring {
  type: 'ring';
  to: { socket: string; waiter: string }[];
}

/** Offers a pod's free slots to its pool's line. */
export interface Offer {
  type: 'offer';
  pool: string;
  uid: string;
  round: number;
}

/** It only says "run this task on this record now". The record says what is pending. */
export interface TaskMessage {
  type: string;
  id: string;
}

export interface Messages {
  observations: TaskMessage | PodObservation | NodeObservation | OwnerObservation | WatcherStatus;
  reap: TaskMessage;
  alerts: TaskMessage | Ring | Offer;
  ci: TaskMessage;
}

export type QueueName = keyof Messages;

/** At least once, in no fixed order. */
export interface Queue<Task> {
  /** Throws unless every task was accepted. Some may have been, and sending those again is harmless. */
  send(tasks: Task[], delayMs?: number): Promise<void>;
  /** Resolves once all that was sent so far would survive a crash; with false if some of it was given up on. */
  flush(): Promise<boolean>;
  /** The setting for want of which it takes nothing. */
  lacks?: string;
}

export type Queues = { [Name in QueueName]: Queue<Messages[Name]> };

export const QUEUE_NAMES = ['observations', 'reap', 'alerts', 'ci'] as const;
