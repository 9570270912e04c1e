import type { NodeFacts, PodFacts } from '../facts/types.ts';
import { DEFAULT_RULES, poolFor } from '../settings/pools.ts';
import type { Config, Pool } from '../settings/types.ts';
import { type Judgement, judge } from '../verdict/judge.ts';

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
  const pool = facts.newest && poolFor(config.pools, facts.namespace, facts.newest.pod.labels);
  const { containers, port, startTimeout, lostAfter } = pool ?? DEFAULT_RULES;
  const judgement = judge(
    facts,
    node,
    { cluster: config.cluster, pool: pool?.name ?? null, containers, port, startTimeout, lostAfter },
    now,
  );
  if (!pool) judgement.verdict.selectable = false;
  return { ...judgement, pool, node };
}
