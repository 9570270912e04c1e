import type { PoolSummary, ServiceStatus, State } from '../../shared/contract.ts';
import { api } from '../api.ts';
import { Brakes } from '../panels/brakes.tsx';
import { DeathList, DeathsChart } from '../panels/deaths.tsx';
import { Incidents } from '../panels/incidents.tsx';
import { NodeRow } from '../panels/node-row.tsx';
import { PoolPods } from '../panels/pool-pods.tsx';
import { Reaper } from '../panels/reaper.tsx';
import { STATES_IN_ORDER } from '../parts/badges.tsx';
import { Count, Figure, Figures } from '../parts/figures.tsx';
import { PoolAndPeriod } from '../parts/filters.tsx';
import { Columns, Heading, Panel } from '../parts/layout.tsx';
import { hasAny, Listed, Loaded } from '../parts/loaded.tsx';
import { PodRow } from '../parts/pod-row.tsx';
import { sum } from '../parts/text.ts';
import { type Filters, href, pageHref } from '../route.ts';
import { NoSuchPool } from './pool.tsx';

/** A pod that has succeeded is not meant to be ready. */
const MEANT_TO_RUN = STATES_IN_ORDER.filter((state) => state !== 'gone' && state !== 'succeeded');
const SHOWN = 4;

const nodesInTrouble = () => api.nodes({ trouble: 'true' }, SHOWN);

function Headlines({ filters, pools }: { filters: Filters; pools: PoolSummary[] }) {
  const deaths = api.deathCounts(filters).data;
  const died = (value: number, which: Filters, words?: string) => (
    <Count value={value} orMore={deaths?.truncated} href={href('deaths', { ...filters, ...which })}>
      {words}
    </Count>
  );
  const pods = (states: State[], words: string) => (
    <Count
      value={sum(pools.flatMap(({ counts }) => states.map((state) => counts[state])))}
      href={href('', { ...filters, state: states.join() })}
    >
      {words}
    </Count>
  );
  const all = sum(deaths?.buckets.flatMap(({ counts }) => Object.values(counts)) ?? []);
  const troubled = sum(pools.map(({ inTrouble }) => inTrouble));
  const nodes = nodesInTrouble().data?.first.total;
  return (
    <Figures>
      <Figure
        label="Jobs lost to the platform"
        value={deaths && died(deaths.retryable, { retryable: 'true' })}
        alarming={deaths && deaths.retryable > deaths.reruns}
      >
        {deaths && died(deaths.reruns, { rerun: 'true' }, 'run again')}
      </Figure>
      <Figure
        label="Jobs that failed on their own"
        value={deaths && died(all - deaths.retryable, { retryable: 'false' })}
      />
      <Figure
        label="Pods in trouble now"
        value={<Count value={troubled} href={href('', { ...filters, trouble: 'true' })} />}
        alarming={troubled > 0}
      >
        {pods(['ready'], 'ready')} of {pods(MEANT_TO_RUN, '')}
      </Figure>
      <Figure
        label="Nodes in trouble now"
        value={
          nodes === undefined ? undefined : <Count value={nodes} href={href('nodes', { trouble: 'true' })} />
        }
        alarming={Boolean(nodes)}
      >
        {filters.pool && 'in any pool'}
      </Figure>
    </Figures>
  );
}

function Trouble({ pool }: Filters) {
  const nodes = nodesInTrouble();
  return (
    <Panel title="In trouble now">
      <Listed feed={api.pods({ pool, trouble: 'true' }, SHOWN)} none="No pod is stuck, lost or failed.">
        {(pod) => <PodRow key={pod.uid} pod={pod} />}
      </Listed>
      {hasAny(nodes) && (
        <>
          <h3>Nodes</h3>
          <Listed feed={nodes}>{(node) => <NodeRow key={node.name} node={node} />}</Listed>
        </>
      )}
    </Panel>
  );
}

function PoolInBrief({ pool, since }: { pool: PoolSummary; since: string | undefined }) {
  const { waiting = 0 } = api.demand(pool).data ?? {};
  return (
    <section class="pool" aria-label={`Pool ${pool.name}`}>
      <div class="lead">
        <a href={pageHref('pool', pool.name)}>{pool.name}</a>
        {waiting > 0 && (
          <Count value={waiting} href={pageHref('pool', pool.name, { show: 'line' })}>
            waiting
          </Count>
        )}
      </div>
      <PoolPods pool={pool} since={since} />
    </section>
  );
}

export function Overview({ filters: { pool, since }, status }: { filters: Filters; status: ServiceStatus }) {
  const filters = { pool, since };
  return (
    <>
      <Heading title="Overview">
        <PoolAndPeriod {...filters} />
      </Heading>
      <Brakes status={status} only={pool} />
      <Loaded feed={api.pools(since)}>
        {({ pools: all, mayOperate }) => {
          const pools = all.filter(({ name }) => name === (pool ?? name));
          if (pool && pools.length === 0) return <NoSuchPool name={pool} pools={all} />;
          // Only an operator is sure to be told of the sinks, without which there are no incidents.
          const mayHaveIncidents = !mayOperate || status.alerts.sinks.length > 0;
          return (
            <>
              <Headlines filters={filters} pools={pools} />
              <Columns
                left={
                  <>
                    <Trouble pool={pool} />
                    <Panel title="Pools">
                      {pools.map((each) => (
                        <PoolInBrief key={each.name} pool={each} since={since} />
                      ))}
                    </Panel>
                  </>
                }
                right={
                  <>
                    <Panel title="Jobs that died" aside={<a href={href('deaths', filters)}>See all</a>}>
                      <DeathsChart filters={filters} />
                      <DeathList filters={filters} size={3} />
                    </Panel>
                    {mayHaveIncidents && <Incidents filters={filters} status="open" size={2} />}
                    <Reaper filters={filters} mayOperate={mayOperate} />
                  </>
                }
              />
            </>
          );
        }}
      </Loaded>
    </>
  );
}
