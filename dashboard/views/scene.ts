import type { ServiceStatus } from '../../shared/contract.ts';
import type { Filters } from '../route.ts';

/** What every panel of the overview is drawn from. */
export interface Scene {
  filters: Filters;
  status: ServiceStatus;
  now: number;
}
