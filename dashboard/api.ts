import type {
  DeathCounts,
  Demand,
  HistoryEntry,
  IncidentSummary,
  JobVerdict,
  LeaseListing,
  NodeStatus,
  PodDetail,
  PoolListing,
  PoolSummary,
  ReapPlanEntry,
  Report,
  ServiceStatus,
  Tile,
  Verdict,
} from '../shared/contract.ts';
import { SECOND } from '../shared/lib/time.ts';
import { read } from './feeds.ts';
import { PAGE_SIZE, readList } from './lists.ts';
import { request } from './request.ts';
import {
  type Address,
  DEFAULT_PERIOD,
  type Filters,
  pathOf,
  type Query,
  query,
  type ReportOptions,
} from './route.ts';

/** The routes that the dashboard reads, and how often. The service does all the filtering and sorting. */

const OFTEN = 2 * SECOND;
const SELDOM = 5 * SECOND;
const RARELY = 30 * SECOND;
const LARGE_POOL = 1000;
export const MAX_LEASES = 1000;

const poolPath = ({ name }: PoolSummary) => `pools/${encodeURIComponent(name)}`;
const inPeriod = ({ pool, cause, node, since = DEFAULT_PERIOD }: Filters) => ({ pool, cause, node, since });

export const livePods = ({ counts }: PoolSummary): number =>
  Object.entries(counts).reduce((sum, [state, count]) => sum + (state === 'gone' ? 0 : count), 0);

export const api = {
  status: () => read<ServiceStatus>('status', OFTEN),

  pools: ({ cause, node, since }: Filters = {}) =>
    read<PoolListing>(`pools${query({ cause, node, since })}`, OFTEN),

  tiles: (pool: PoolSummary) =>
    read<{ tiles: Tile[]; truncated: boolean }>(
      `${poolPath(pool)}/tiles?order=trouble`,
      livePods(pool) > LARGE_POOL ? SELDOM : OFTEN,
    ),

  demand: (pool: PoolSummary) => read<Demand>(`${poolPath(pool)}/demand`, OFTEN),

  leases(pool: PoolSummary) {
    const path = `${poolPath(pool)}/leases`;
    return read<LeaseListing>(path, OFTEN, (pages) =>
      request(`${path}${query({ limit: Math.min(MAX_LEASES, pages * PAGE_SIZE) })}`),
    );
  },

  pods: (filters: Query, size: number) =>
    readList<Verdict>({ path: 'pods', field: 'pods', filters, size }, SELDOM),

  pod: (pod: Address) =>
    read<PodDetail>(`pods/${pathOf(pod)}${query({ uid: pod.uid, left: 'true', namesakes: 'true' })}`, OFTEN),

  job: (job: Address) => read<JobVerdict>(`jobs/${pathOf(job)}`, SELDOM),

  deaths: (filters: Filters) =>
    readList<{ at: string; pod: Verdict }>(
      { path: 'deaths', field: 'deaths', filters: inPeriod(filters), size: 6 },
      SELDOM,
    ),

  deathCounts: (filters: Filters) =>
    read<DeathCounts>(
      `history/deaths${query(inPeriod(filters))}`,
      filters.since === '24h' || filters.since === '7d' ? RARELY : SELDOM,
    ),

  incidents: (filters: Filters, status: IncidentSummary['status']) =>
    readList<IncidentSummary>(
      { path: 'incidents', field: 'incidents', filters: { ...inPeriod(filters), status }, size: 5 },
      SELDOM,
    ),

  reapPlan: ({ pool, cause, node }: Filters, decision: string) =>
    readList<ReapPlanEntry>(
      { path: 'reaper/plan', field: 'plan', filters: { pool, cause, node, decision }, size: 5 },
      SELDOM,
    ),

  reaped: (filters: Filters) =>
    readList<HistoryEntry>(
      { path: 'history', field: 'entries', filters: { ...inPeriod(filters), event: 'reaped' }, size: 5 },
      SELDOM,
    ),

  nodes: (size: number) => readList<NodeStatus>({ path: 'nodes', field: 'nodes', filters: {}, size }, SELDOM),

  report: (options: ReportOptions) => read<Report>(`report${query({ ...options })}`, RARELY),
};
