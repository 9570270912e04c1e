import type {
  DeathCounts,
  HistoryEntry,
  IncidentSummary,
  PodDetail,
  PoolSummary,
  ReapPlanEntry,
  ServiceStatus,
  Tile,
  Verdict,
} from '../shared/contract.ts';
import { SECOND } from '../shared/lib/time.ts';
import { read } from './feeds.ts';
import { narrowsPods } from './filters.ts';
import { DEFAULT_PERIOD, type Filters, type PodAddress, podPath, query } from './route.ts';

/** The routes that the dashboard reads, and how often. */

const OFTEN = 2 * SECOND;
const SELDOM = 5 * SECOND;
const RARELY = 30 * SECOND;
const LARGE_POOL = 1000;

interface Page {
  cursor: string | null;
}

// What the service cannot filter is filtered here, from a longer page.
const limit = (filteredHere: boolean) => (filteredHere ? 500 : 50);
const poolPath = ({ name }: PoolSummary) => `pools/${encodeURIComponent(name)}`;

export const livePods = ({ counts }: PoolSummary): number =>
  Object.entries(counts).reduce((sum, [state, count]) => sum + (state === 'gone' ? 0 : count), 0);

export const api = {
  status: () => read<ServiceStatus>('status', OFTEN),

  pools: () => read<{ pools: PoolSummary[] }>('pools', OFTEN),

  tiles: (pool: PoolSummary) =>
    read<{ tiles: Tile[]; truncated: boolean }>(
      `${poolPath(pool)}/tiles`,
      livePods(pool) > LARGE_POOL ? SELDOM : OFTEN,
    ),

  gonePods: (pool: PoolSummary, { cause }: Filters) =>
    read<Page & { pods: Verdict[] }>(
      `${poolPath(pool)}/pods${query({ state: 'gone', cause, limit: 500 })}`,
      SELDOM,
    ),

  pod: (pod: PodAddress) => read<PodDetail>(podPath(pod), OFTEN),

  history(filters: Filters, event: HistoryEntry['event']) {
    const { pool, state, cause, name, since = DEFAULT_PERIOD } = filters;
    const search = query({ pool, state, cause, since, event, limit: limit(name !== undefined) });
    return read<Page & { entries: HistoryEntry[] }>(`history${search}`, SELDOM);
  },

  deaths: ({ pool, since = DEFAULT_PERIOD }: Filters) =>
    read<DeathCounts>(
      `history/deaths${query({ pool, since })}`,
      since === '15m' || since === '1h' ? SELDOM : RARELY,
    ),

  incidents: () => read<Page & { incidents: IncidentSummary[] }>('incidents?limit=100', SELDOM),

  reapPlan: (filters: Filters) =>
    read<Page & { plan: ReapPlanEntry[] }>(
      `reaper/plan${query({ pool: filters.pool, limit: limit(narrowsPods(filters)) })}`,
      SELDOM,
    ),
};
