import RIGHTS from '../../../infra/helm/podvigil/files/rights.json' with { type: 'json' };
import { covers, namespacesOf } from '../../../shared/domain/settings/pools.ts';
import type { Config, Pool } from '../../../shared/domain/settings/types.ts';
import { holdsDrains } from './budgets.ts';

export interface Right {
  verb: string;
  resource: string;
  /** Absent for the core API. Any other may be missing from the cluster. */
  group?: string;
  /** Absent for the whole cluster. */
  namespace?: string;
  /** What is lost without it. Absent for a right that podvigil cannot do without. */
  without?: string;
}

/** Every right that a config needs, and no other. The chart grants them from the same list. */
export function rightsFor({ pools, audience }: Config): Right[] {
  const of = (test: (pool: Pool) => boolean) => namespacesOf(pools.filter(test));
  const namespacesFor: Record<string, (string | undefined)[]> = {
    cluster: [undefined],
    watched: namespacesOf(pools),
    owned: namespacesOf(pools),
    reaped: of(({ reap }) => reap.mode === 'on'),
    marked: of((pool) => pool.protect || holdsDrains(pool)),
    held: of(holdsDrains),
    explained: of(({ reap, explainOnOwner }) => reap.mode === 'on' || Boolean(explainOnOwner)),
    logged: of(({ logTail }) => logTail > 0),
    // Events about nodes are filed in `default`.
    nodeEvents: pools.some((pool) => covers(pool, 'default')) ? [] : ['default'],
    reviewed: audience ? [undefined] : [],
  };
  return RIGHTS.flatMap(({ verbs, where, ...right }) =>
    (namespacesFor[where] ?? []).flatMap((namespace) => verbs.map((verb) => ({ ...right, verb, namespace }))),
  );
}
