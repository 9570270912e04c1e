/** The URL's hash is the only record of what is on show, so every view can be linked to. */

/** The service checks each value, and says what is wrong with it. */
export type Filters = Partial<
  Record<
    | 'pool'
    | 'since'
    | 'name'
    | 'state'
    | 'cause'
    | 'node'
    | 'trouble'
    | 'free'
    | 'team'
    | 'project'
    | 'retryable'
    | 'rerun'
    | 'by'
    | 'sort'
    | 'show'
    | 'uid'
    | 'pod',
    string
  >
>;

export interface Address {
  namespace: string;
  name: string;
}

const LISTS = ['', 'deaths', 'reruns', 'incidents', 'nodes', 'report'] as const;

export type Place = { filters: Filters } & (
  | { page: (typeof LISTS)[number] | 'unknown' }
  | { page: 'pod' | 'job'; address: Address }
  | { page: 'pool' | 'node' | 'incident'; name: string }
);

// Only what Kubernetes allows in a name: `..` would lead a request to another route.
const OBJECT_PATH = /^(pod|job)s\/([a-z0-9][a-z0-9-]*)\/([a-z0-9][a-z0-9.-]*)$/;
const NAMED_PATH = /^(pool|node|incident)s\/(\w[\w.-]*)$/;

function split(hash: string): [path: string, filters: Filters] {
  const [, path = '', search] = /^#?\/?([^?]*)(.*)$/s.exec(hash) ?? [];
  return [path, Object.fromEntries([...new URLSearchParams(search)].filter(([, value]) => value))];
}

export function parsePlace(hash: string): Place {
  const [path, filters] = split(hash);
  const [, kind, namespace, name] = OBJECT_PATH.exec(path) ?? [];
  if ((kind === 'pod' || kind === 'job') && namespace && name)
    return { page: kind, address: { namespace, name }, filters };
  const [, page, named] = NAMED_PATH.exec(path) ?? [];
  if ((page === 'pool' || page === 'node' || page === 'incident') && named)
    return { page, name: named, filters };
  return { page: LISTS.find((each) => each === path) ?? 'unknown', filters };
}

export type Query = Record<string, string | number | undefined>;

export function query(parameters: Query): string {
  const given = Object.entries(parameters).flatMap(([name, value]) => (value ? [[name, `${value}`]] : []));
  return given.length > 0 ? `?${new URLSearchParams(given)}` : '';
}

export const href = (path: string, filters: Filters = {}): string => `#/${path}${query(filters)}`;

/** The present page, with some parameters changed. */
export function hrefWith(changes: Filters): string {
  const [path, filters] = split(location.hash);
  return href(path, { ...filters, ...changes });
}

export const pathOf = ({ namespace, name }: Address): string =>
  `${encodeURIComponent(namespace)}/${encodeURIComponent(name)}`;

export const podHref = (pod: Address & { uid?: string }): string =>
  href(`pods/${pathOf(pod)}`, { uid: pod.uid });

export const pageHref = (kind: 'pool' | 'node' | 'incident', name: string, filters?: Filters): string =>
  href(`${kind}s/${encodeURIComponent(name)}`, filters);
