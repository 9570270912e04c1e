export interface StatusRecord {
  /** The latest heartbeat. */
  heartbeat?: { at: number; epoch: number; connected: boolean };
  /** The namespaces that the latest heartbeats did not speak for, each with its own `contactAt`. */
  behind?: { namespace: string; reason: string; contactAt?: number }[];
  /** How far the watcher's host was ahead of the cluster. */
  skewMs?: number;
  /** The last moment at which the table is known to have matched the cluster. */
  contactAt?: number;
  /** When the watcher first ran, for one that has never reached the cluster. */
  firstHeartbeatAt?: number;
  nodes?: { at: number; total: number; notReady: number };
}

export interface Checkpoint {
  epoch: number;
  /** Where each watch may resume. */
  positions: Record<string, string>;
  /** Pool names and their fingerprints. When these change, the positions no longer serve. */
  pools: Record<string, string>;
  /** When everything is next listed. */
  relistAt: number;
  /** A list is unfinished, or some of what it found was lost, so the positions do not describe the table. */
  incomplete?: boolean;
}

export interface Leader {
  id: string;
  expiresAt: number;
  handsOverAt?: number;
  /** On Lambda, the deploy that it belongs to. */
  build?: string;
}

/**
 * A running invocation outlives a deploy, and Lambda starts none on the old code, so one of another build is the older.
 * `serve` has no time to hand over at, and keeps its lead.
 */
export const isOfEarlierDeploy = (leader: Leader | undefined, build: string | undefined): boolean =>
  build !== undefined && leader?.handsOverAt !== undefined && leader.build !== build;

export interface WatcherRecord {
  leader?: Leader;
  checkpoint?: Checkpoint;
}

/** A backup's checkpoint may be ahead of the records that came with it or were there, so the next watcher lists the cluster. */
export function listingAfresh(
  { checkpoint }: WatcherRecord,
  present: WatcherRecord | undefined,
): WatcherRecord {
  const epoch = Math.max(checkpoint?.epoch ?? 0, present?.checkpoint?.epoch ?? 0);
  return { checkpoint: checkpoint && { ...checkpoint, epoch, incomplete: true } };
}

/** A walk through the pods that exist, in which each is judged again. */
export interface ReviewRecord extends TimerRecord {
  /** The pools that are still to be walked, and how far the first has come. Null is for the pods that are in none. */
  pools: (string | null)[];
  after?: string;
}

/** What every task's record has, and all that some have. */
export interface TimerRecord {
  dueAt?: number;
  /** Counts the news for the task. News may leave `dueAt` as it is, so a run that is under way sees it by this. */
  edits?: number;
}

/** What tells this podvigil from any other that watches the same cluster. It is written once, and no export holds it. */
export interface InstallationRecord {
  /** It signs the marks that podvigil puts on pods. */
  id: string;
  /** The identity of the table that the id was made for. */
  madeFor: string;
  /** It seals what callers are to send back unread. */
  key: string;
  createdAt: number;
}
