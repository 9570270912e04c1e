import { CAUSE_KINDS, type CauseKind, STATES, type State } from '../shared/contract.ts';

/** The URL's hash is the only record of what is on show, so every view can be linked to. */

export const PERIODS = ['15m', '1h', '6h', '24h', '7d'] as const;
export const DEFAULT_PERIOD = '1h';

export interface Filters {
  pool?: string;
  state?: State;
  cause?: CauseKind;
  name?: string;
  since?: (typeof PERIODS)[number];
}

export interface PodAddress {
  namespace: string;
  name: string;
  uid?: string;
}

export type Route =
  { page: 'overview'; filters: Filters } | { page: 'pod'; pod: PodAddress } | { page: 'unknown' };

// Only what Kubernetes allows in a name: `..` would lead a request to another route.
const POD_PATH = /^\/pods\/([a-z0-9][a-z0-9-]*)\/([a-z0-9][a-z0-9.-]*)$/;

export function parseRoute(hash: string): Route {
  const [, path = '', search] = /^#?([^?]*)(.*)$/s.exec(hash) ?? [];
  const parameters = new URLSearchParams(search);
  const text = (name: string) => parameters.get(name) || undefined;
  const oneOf = <T>(name: string, values: readonly T[]) => values.find((value) => value === text(name));

  const [, namespace, name] = POD_PATH.exec(path) ?? [];
  if (namespace && name) return { page: 'pod', pod: { namespace, name, uid: text('uid') } };
  if (path !== '' && path !== '/') return { page: 'unknown' };
  return {
    page: 'overview',
    filters: {
      pool: text('pool'),
      state: oneOf('state', STATES),
      cause: oneOf('cause', CAUSE_KINDS),
      name: text('name'),
      since: oneOf('since', PERIODS),
    },
  };
}

export function query(parameters: Record<string, string | number | undefined>): string {
  const given = Object.entries(parameters).flatMap(([name, value]) => (value ? [[name, `${value}`]] : []));
  return given.length > 0 ? `?${new URLSearchParams(given)}` : '';
}

export const podPath = ({ namespace, name, uid }: PodAddress): string =>
  `pods/${encodeURIComponent(namespace)}/${encodeURIComponent(name)}${query({ uid })}`;

export const podHref = (pod: PodAddress): string => `#/${podPath(pod)}`;

export const overviewHref = ({ pool, state, cause, name, since }: Filters): string =>
  `#/${query({ pool, state, cause, name, since })}`;
