import {
  CAUSE_KINDS,
  type CauseKind,
  REPORT_KEYS,
  type ReportKey,
  STATES,
  type State,
} from '../shared/contract.ts';

/** The URL's hash is the only record of what is on show, so every view can be linked to. */

export const PERIODS = ['15m', '1h', '6h', '24h', '7d'] as const;
export const DEFAULT_PERIOD = '1h';
export const REPORT_PERIODS = ['1h', '24h', '7d', '30d'] as const;

export interface Filters {
  pool?: string;
  state?: State;
  cause?: CauseKind;
  node?: string;
  name?: string;
  since?: (typeof PERIODS)[number];
}

export interface ReportOptions {
  by: ReportKey;
  since: (typeof REPORT_PERIODS)[number];
  pool?: string;
}

export interface Address {
  namespace: string;
  name: string;
  uid?: string;
}

export type Place =
  | { page: 'overview'; filters: Filters }
  | { page: 'pod' | 'job'; address: Address }
  | { page: 'pool'; name: string }
  | { page: 'report'; options: ReportOptions }
  | { page: 'nodes' | 'unknown' };

// Only what Kubernetes allows in a name: `..` would lead a request to another route.
const OBJECT_PATH = /^\/(pod|job)s\/([a-z0-9][a-z0-9-]*)\/([a-z0-9][a-z0-9.-]*)$/;
const POOL_PATH = /^\/pools\/(\w[\w.-]*)$/;

function split(hash: string): [path: string, parameters: URLSearchParams] {
  const [, path, search] = /^#?([^?]*)(.*)$/s.exec(hash) ?? [];
  return [path || '/', new URLSearchParams(search)];
}

export function parsePlace(hash: string): Place {
  const [path, parameters] = split(hash);
  const text = (name: string) => parameters.get(name) || undefined;
  const oneOf = <T>(name: string, values: readonly T[]) => values.find((value) => value === text(name));

  const [, kind, namespace, name] = OBJECT_PATH.exec(path) ?? [];
  if (namespace && name)
    return { page: kind === 'pod' ? 'pod' : 'job', address: { namespace, name, uid: text('uid') } };
  const [, pool] = POOL_PATH.exec(path) ?? [];
  if (pool) return { page: 'pool', name: pool };
  if (path === '/nodes') return { page: 'nodes' };
  if (path === '/report')
    return {
      page: 'report',
      options: {
        by: oneOf('by', REPORT_KEYS) ?? 'team',
        since: oneOf('since', REPORT_PERIODS) ?? '7d',
        pool: text('pool'),
      },
    };
  if (path !== '/') return { page: 'unknown' };
  return {
    page: 'overview',
    filters: {
      pool: text('pool'),
      state: oneOf('state', STATES),
      cause: oneOf('cause', CAUSE_KINDS),
      node: text('node'),
      name: text('name'),
      since: oneOf('since', PERIODS),
    },
  };
}

export type Query = Record<string, string | number | undefined>;

export function query(parameters: Query): string {
  const given = Object.entries(parameters).flatMap(([name, value]) => (value ? [[name, `${value}`]] : []));
  return given.length > 0 ? `?${new URLSearchParams(given)}` : '';
}

/** The present page, with one parameter changed. */
export function hrefWith(name: string, value: string): string {
  const [path, parameters] = split(location.hash);
  return `#${path}${query({ ...Object.fromEntries(parameters), [name]: value })}`;
}

export const pathOf = ({ namespace, name }: Address): string =>
  `${encodeURIComponent(namespace)}/${encodeURIComponent(name)}`;

export const podHref = (pod: Address): string => `#/pods/${pathOf(pod)}${query({ uid: pod.uid })}`;

export const jobHref = (job: Address): string => `#/jobs/${pathOf(job)}`;

export const poolHref = (name: string): string => `#/pools/${encodeURIComponent(name)}`;

export const overviewHref = ({ pool, state, cause, node, name, since }: Filters): string =>
  `#/${query({ pool, state, cause, node, name, since })}`;
