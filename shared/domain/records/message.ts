import type { Cause, JobIdentity, Report, Verdict } from '../../contract.ts';

export type ConditionKind = 'self' | 'shortage' | 'suspect' | 'undelivered' | 'ci';

/** One message, before any sink has given it a shape. Every text in it may come from a pod. */
export interface Alert {
  /** The same on every retry. Letters, digits, `_` and `-` only. */
  id: string;
  /** `dev.podvigil.incident.opened`, `dev.podvigil.pod.failed` and so on. */
  type: string;
  time: string;
  cluster: string;
  /** Null for an alert about podvigil itself. */
  pool: string | null;
  /** Absent for a `per: pod` event, whose pod is `pods[0]`. */
  incident?: {
    id: string;
    status: 'opened' | 'updated' | 'resolved';

    scope: string;
    openedAt: string;
  };
  /** Its place among the messages about one incident, or about one pod for one sink. They are delivered in order. */
  thread: {
    id: string;
    /** Counts the thread's messages from 1. */
    sequence: number;
    /** The latest message before it that was not silenced. */
    follows?: number;
    /** The pod's notification that it was made from. */
    notification?: number;
    role: 'event' | 'trigger' | 'resolve';
    notBefore?: number;
  };
  /** How many earlier events like it were left out. */
  folded?: number;
  /** For an incident: the job and the team that all its pods share. */
  job?: JobIdentity | null;
  team?: string | null;
  /** How many of `count` were only stopped because a peer failed. */
  peers?: number;
  /** For an incident that has no pods. `about` is in podvigil's own words. */
  condition?: { kind: ConditionKind; about: string };
  report?: Report;
  cause: Cause | null;
  summary: string;
  /** What podvigil did, or will do, about it. */
  action: string | null;
  hint: string | null;
  /** The total so far; `pods` holds 20 at most. */
  count: number;
  pods: Verdict[];
  link: string | null;
  /** Only for a sink that opts in, and never stored with the alert. */
  logTail?: string;
  /** A sample sent by `podvigil alerts test`. */
  test?: true;
}

export const messageId = (threadId: string, sequence: number): string => `${threadId}-${sequence}`;

export const isResolve = ({ thread }: Alert): boolean => thread.role === 'resolve';

/** The message of the same thread that comes `offset` places after this one. */
export const adjacentMessageId = ({ thread }: Alert, offset: number): string | undefined =>
  thread.sequence + offset > 0 ? messageId(thread.id, thread.sequence + offset) : undefined;

/** The thread of a message that stands alone. */
export const alone = (id: string): Alert['thread'] => ({ id, sequence: 1, role: 'event' });
