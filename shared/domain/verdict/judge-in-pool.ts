import { DEFAULT_RULES, poolFor } from '../settings/pools.ts';
import type { Config, Pool } from '../settings/types.ts';
import type { NodeFacts, PodFacts } from '../snapshots/facts.ts';
import { type Judgement, judge } from './judge.ts';

export interface PoolJudgement extends Judgement {
  pool: Pool | undefined;
  node: NodeFacts | undefined;
}

/** Judges a pod by the rules of the pool that its latest labels put it in. */
export function judgeInPool(
  config: Config,
  facts: PodFacts,
  node: NodeFacts | undefined,
  now: number,
): PoolJudgement {
  const pod = facts.placeholder === 'dropped' ? undefined : facts.newest?.pod;
  const pool = pod && poolFor(config.pools, facts.namespace, pod.labels);
  const rules = { ...(pool ?? DEFAULT_RULES), cluster: config.cluster, pool: pool?.name ?? null };
  const judgement = judge(facts, node, rules, now);
  // New leases would keep a drain waiting for ever.
  if (!pool || (pool.holdDrains && node?.newest?.node?.cordoned)) judgement.verdict.selectable = false;
  return Object.assign(judgement, { pool, node });
}
