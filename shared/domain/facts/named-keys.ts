import { keysIn } from '../labels/template.ts';
import { PRESET_SELECTORS, RUNNERS } from '../runners/all.ts';
import type { Pool } from '../settings/types.ts';

/** The labels and annotations that a config reads. No other annotation leaves the watcher. */
export type NamedKeys = Record<'labels' | 'annotations', Set<string>>;

const byPools = new WeakMap<readonly Pool[], NamedKeys>();

export function namedKeys(pools: readonly Pool[]): NamedKeys {
  const known = byPools.get(pools);
  if (known) return known;
  const templates = [
    ...Object.values(RUNNERS).flatMap(({ job = {} }) => Object.values(job).flat()),
    ...pools.flatMap(({ team = '', job = {} }) => [team, ...Object.values(job)]),
  ];
  const selectors = [...pools.flatMap((pool) => pool.selectors), ...PRESET_SELECTORS];
  const keys = {
    labels: new Set([...selectors.flat().map(({ key }) => key), ...keysIn(templates, 'labels')]),
    annotations: new Set([
      ...keysIn(templates, 'annotations'),
      ...Object.values(RUNNERS).flatMap(({ annotations = [] }) => annotations),
    ]),
  };
  byPools.set(pools, keys);
  return keys;
}
