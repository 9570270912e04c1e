import {
  type Answers,
  type DeathEntry,
  type HistoryEntry,
  type IncidentSummary,
  type NodeStatus,
  type PoolSummary,
  type ReapPlanEntry,
  type RerunEntry,
  STATES,
  type Verdict,
} from '../shared/contract.ts';
import { HOUR, parseDuration, SECOND } from '../shared/lib/time.ts';
import { read } from './feeds.ts';
import { PAGE_SIZE, readList } from './lists.ts';
import { request } from './request.ts';
import { type Address, type Filters, pathOf, type Query, query } from './route.ts';

/**
 * The routes that the dashboard reads, and how often. The service does all the filtering and ordering. A count and
 * its list take their parameters from the same function here.
 */

const OFTEN = 2 * SECOND;
const SELDOM = 5 * SECOND;
const RARELY = 30 * SECOND;
const LARGE_POOL = 1000;
export const MAX_LEASES = 1000;

const get = <Name extends keyof Answers>(path: string, parameters: Query, every: number) =>
  read<Answers[Name]>(`${path}${query(parameters)}`, every);

const list = <T>(path: string, field: string, filters: Query, size = PAGE_SIZE) =>
  readList<T>({ path, field, filters, size }, SELDOM);

const status = () => get<'Status'>('status', {}, OFTEN);

/** No further back than pods are kept, since a death from before that is still counted but cannot be listed. */
export function period(since = '1h'): string {
  const kept = status().data?.historyFor ?? since;
  return (parseDuration(since) ?? 0) > (parseDuration(kept) ?? Infinity) ? kept : since;
}

/** A name or a cause is as likely to be that of a pod that has gone. */
export function podQuestion({ pool, state, cause, node, name, trouble, free, since }: Filters) {
  const isUrl = /^\s*https?:\/\/\S/i.test(name ?? '');
  return {
    pool,
    state: state ?? ((name || cause) && STATES.join()),
    cause,
    node,
    trouble,
    free,
    search: isUrl ? undefined : name,
    job: isUrl ? name?.trim() : undefined,
    since: period(since ?? (name && '24h')),
    placeholders: 'true',
    order: 'trouble',
  };
}

function deathQuestion({ pool, cause, node, team, project, retryable, rerun, since }: Filters) {
  return { pool, cause, node, team, project, retryable, rerun, since: period(since) };
}

const poolPath = ({ name }: PoolSummary) => `pools/${encodeURIComponent(name)}`;
const sizeOf = ({ counts }: PoolSummary) => Object.values(counts).reduce((a, b) => a + b) - counts.gone;

export const api = {
  status,

  pools: (since?: string) => get<'Pools'>('pools', { since: period(since), placeholders: 'true' }, OFTEN),

  tiles: (pool: PoolSummary) =>
    get<'Tiles'>(
      `${poolPath(pool)}/tiles`,
      { order: 'trouble', placeholders: 'true' },
      sizeOf(pool) > LARGE_POOL ? SELDOM : OFTEN,
    ),

  demand: (pool: PoolSummary) => get<'Demand'>(`${poolPath(pool)}/demand`, {}, OFTEN),

  refusal: (pool: PoolSummary) => get<'Refusal'>(`${poolPath(pool)}/refusal`, {}, OFTEN),

  leases(pool: PoolSummary) {
    const path = `${poolPath(pool)}/leases`;
    return read<Answers['Leases']>(path, OFTEN, (pages) =>
      request(`${path}${query({ limit: Math.min(MAX_LEASES, pages * PAGE_SIZE) })}`),
    );
  },

  sizing: (pool: string, since: string) => get<'Sizing'>('sizing', { pool, since: period(since) }, RARELY),

  drainPlan: (of: { pool: string } | { node: string }) => get<'DrainPlan'>('drain-plan', of, SELDOM),

  pods: (filters: Filters, size?: number) => list<Verdict>('pods', 'pods', podQuestion(filters), size),

  pod: (pod: Address, uid?: string) =>
    get<'PodDetail'>(`pods/${pathOf(pod)}`, { uid, left: 'true', namesakes: 'true' }, OFTEN),

  jobs: (search: string) => list<Answers['Jobs']['jobs'][number]>('jobs', 'jobs', { search }, 5),

  job: (job: Address, pod?: string) => get<'Job'>(`jobs/${pathOf(job)}`, { pod }, SELDOM),

  deaths: (filters: Filters, size?: number) =>
    list<DeathEntry>('deaths', 'deaths', deathQuestion(filters), size),

  deathCounts: (filters: Filters) =>
    get<'Deaths'>(
      'history/deaths',
      deathQuestion(filters),
      (parseDuration(period(filters.since)) ?? 0) > 6 * HOUR ? RARELY : SELDOM,
    ),

  reruns: ({ pool, since }: Filters) => list<RerunEntry>('reruns', 'reruns', { pool, since: period(since) }),

  incidents: ({ pool, since }: Filters, status: IncidentSummary['status'], size?: number) =>
    list<IncidentSummary>('incidents', 'incidents', { pool, status, since: period(since) }, size),

  incident: (id: string) =>
    readList<Verdict, Answers['Incident']>(
      { path: `incidents/${id}`, field: 'pods', filters: {}, size: PAGE_SIZE },
      SELDOM,
    ),

  reapPlan: (filters: { pool?: string; scheduled?: 'true' }, size: number) =>
    list<ReapPlanEntry>('reaper/plan', 'plan', { ...filters, order: 'due' }, size),

  reaped: ({ pool, since }: Filters, size: number) =>
    list<HistoryEntry>('history', 'entries', { pool, since: period(since), event: 'reaped' }, size),

  /** A list of all reads every node's tally. */
  nodes: (filters: { trouble?: string; name?: string }, size = PAGE_SIZE) =>
    readList<NodeStatus, Answers['Nodes']>(
      { path: 'nodes', field: 'nodes', filters, size },
      filters.trouble || filters.name ? SELDOM : RARELY,
    ),

  report: ({ by, pool, team, since }: Filters) =>
    get<'Report'>('report', { by, pool, team, since: period(since), overTime: 'true' }, RARELY),
};
