import type { PoolSummary, ServiceStatus } from '../../shared/contract.ts';
import type { Filters } from '../route.ts';

/** What the panels of the overview and of a pool are drawn from. */
export interface Scene {
  filters: Filters;
  /** Those that the filters choose. */
  pools: PoolSummary[];
  status: ServiceStatus;
  now: number;
}
