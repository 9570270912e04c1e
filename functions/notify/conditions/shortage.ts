import type { Supply } from '../../../shared/domain/alerts/shortage.ts';
import { hearsOfShortage, supplyOf } from '../../../shared/domain/alerts/shortage.ts';
import { isCaughtUp, statusIn } from '../../../shared/domain/freshness.ts';
import type { PodSummary } from '../../../shared/domain/records/pod.ts';
import { covers, poolNamed } from '../../../shared/domain/settings/pools.ts';
import type { Pool } from '../../../shared/domain/settings/types.ts';
import { toCause } from '../../../shared/domain/verdict/outcome.ts';
import { MINUTE, SECOND } from '../../../shared/lib/time.ts';
import type { Deps } from '../../../shared/services/deps.ts';
import type { AlertCondition } from './condition.ts';

/** A healthy pool is read no further than its first few pods. */
const PAGE = 100;
const RECENTLY_GONE = 1000;

/** Whether a pool has its `minSelectable`. Undefined while the table cannot vouch for the answer. */
async function readSupply({ store, status, clock }: Deps, pool: Pool): Promise<Supply | undefined> {
  const ofPool = statusIn(await status.read(), (namespace) => covers(pool, namespace));
  if (!isCaughtUp(ofPool, clock.now())) return undefined;

  const pods: PodSummary[] = [];
  let missing = pool.minSelectable ?? 0;
  for await (const { value } of store.pods.liveIn(pool.name).scan(undefined, PAGE)) {
    pods.push(value);
    if (value.selectable && --missing <= 0) return supplyOf(pool, pods);
  }
  const gone = await store.pods
    .goneSince(pool.name, clock.now() - pool.startTimeout)
    .page(undefined, RECENTLY_GONE);
  return supplyOf(pool, [...pods, ...gone.rows.map(({ value }) => value)]);
}

export const shortage: AlertCondition = {
  about: 'too few selectable pods',
  waitMs: 2 * MINUTE,
  checkEveryMs: 5 * SECOND,
  subjects: ({ config }) => config.pools.flatMap(({ name, minSelectable }) => (minSelectable ? name : [])),
  wantedBy: (sink, name, { pools }) =>
    pools.some((pool) => pool.name === name && hearsOfShortage(sink, pool)),
  describe: (pool) => ({
    key: [pool, 'shortage'],
    pool,
    scope: `pool ${pool}`,
    cause: toCause({ kind: 'unknown', by: 'podvigil', reason: 'TooFewSelectablePods' }),
  }),
  // It takes a sure shortage to open, and a sure end to resolve. So doubt or a rollout starts the wait anew.
  async check(deps, name, isAnnounced) {
    const pool = poolNamed(deps.config, name);
    if (!pool?.minSelectable) return { ongoing: false };
    const { level, summary } = (await readSupply(deps, pool)) ?? {};
    return {
      ongoing: isAnnounced ? level !== 'enough' : level === 'short',
      words: { summary, hint: level === 'enough' ? null : `See its pods: podvigil pods --pool ${name}` },
    };
  },
};
