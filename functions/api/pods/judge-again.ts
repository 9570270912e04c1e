import type { NodeFacts, PodFacts } from '../../../shared/domain/facts/types.ts';
import type { PoolJudgement } from '../../../shared/domain/pod/judge-in-pool.ts';
import { judgeInPool } from '../../../shared/domain/pod/judge-in-pool.ts';
import type { Config } from '../../../shared/domain/settings/types.ts';
import { SECOND } from '../../../shared/lib/time.ts';

const REUSED_FOR = SECOND;

const latest = new WeakMap<PodFacts, { config: Config; at: number; judgement: PoolJudgement }>();

/** The holders of one pod ask about the same facts. A table that hands out the same objects lets them share one verdict. */
export function judgeAgain(
  config: Config,
  facts: PodFacts,
  node: NodeFacts | undefined,
  now: number,
): PoolJudgement {
  const { config: was, at = Infinity, judgement: known } = latest.get(facts) ?? {};
  if (
    known &&
    was === config &&
    known.node === node &&
    at <= now &&
    now < Math.min(at + REUSED_FOR, known.nextChangeAt ?? Infinity)
  )
    return known;
  const judgement = judgeInPool(config, facts, node, now);
  latest.set(facts, { config, at: now, judgement });
  return judgement;
}
