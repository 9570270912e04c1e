import { MINUTE } from '../../lib/time.ts';
import { matches } from '../labels/selector.ts';
import type { Config, JudgeRules, Pool } from './types.ts';

/** As many lines as a log's reading looks at. */
export const DEFAULT_LOG_TAIL = 1000;

/** For a pod in no pool. */
export const DEFAULT_RULES: JudgeRules = {
  containers: [],
  port: null,
  startTimeout: 10 * MINUTE,
  lostAfter: 5 * MINUTE,
};

export const covers = (pool: Pool, namespace: string): boolean =>
  pool.namespaces === '*' || pool.namespaces.includes(namespace);

export const onlyNamespaceOf = ({ namespaces }: Pool): string | undefined =>
  namespaces !== '*' && namespaces.length === 1 ? namespaces[0] : undefined;

/** A pod belongs to the first pool that matches it. */
export const poolFor = (
  pools: readonly Pool[],
  namespace: string,
  labels: Record<string, string>,
): Pool | undefined =>
  pools.find(
    (pool) => covers(pool, namespace) && pool.selectors.some((selector) => matches(selector, labels)),
  );

export const poolNamed = (config: Config, name: string | null | undefined): Pool | undefined =>
  config.pools.find((pool) => pool.name === name);

/** A pool as it is now, for a request that began before a reload. One that was removed stays as it was. */
export const currentPool = (config: Config, pool: Pool): Pool => poolNamed(config, pool.name) ?? pool;

export const fingerprintsOf = ({ pools }: Config): Record<string, string> =>
  Object.fromEntries(pools.map(({ name, fingerprint }) => [name, fingerprint]));

/** The namespaces to watch, each once. `undefined` stands for all of them. */
export function namespacesOf(pools: readonly Pool[]): (string | undefined)[] {
  if (pools.some(({ namespaces }) => namespaces === '*')) return [undefined];
  return [...new Set(pools.flatMap(({ namespaces }) => namespaces))];
}

/** Compared as text, since order counts: a pod belongs to the first pool that matches. */
export const areSamePools = (a: Record<string, string>, b: Record<string, string>): boolean =>
  JSON.stringify(a) === JSON.stringify(b);
