import type { CauseKind, HistoryEntry, State } from '../../contract.ts';
import type { PodPlacement } from './pod.ts';

export interface HistoryRecord extends HistoryEntry {
  expiresAt: number;
}

export interface HistorySummary extends PodPlacement {
  uid: string;
  pool: string | null;
  event: HistoryEntry['event'];
  state: State;
  cause: CauseKind | null;
}
