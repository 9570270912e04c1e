import type { IncidentStats } from '../../../shared/domain/alerts/incident.ts';
import type { IncidentRecord } from '../../../shared/domain/records/alert.ts';
import type { Config, SinkConfig } from '../../../shared/domain/settings/types.ts';
import type { Deps } from '../../../shared/services/deps.ts';

/** Trouble that has no pods. An incident is open for as long as it holds. Its `subject` is a pool, a node or the like. */
export interface AlertCondition {
  /** For the title. */
  about: string;
  /** How long it must last to be announced. By default it is the sink's `groupWait`. */
  waitMs?: number;
  checkEveryMs: number;
  /** All of which it may hold just now. */
  subjects(deps: Deps): string[] | Promise<string[]>;
  wantedBy(sink: SinkConfig, subject: string, config: Config): boolean;
  /** `key` tells its incidents from all others of one sink. */
  describe(subject: string): Pick<IncidentRecord, 'pool' | 'scope' | 'cause'> & { key: string[] };
  check(deps: Deps, subject: string, isAnnounced: boolean): Promise<Pick<IncidentStats, 'ongoing' | 'words'>>;
}
