import type { PoolSummary, ServiceStatus } from '../../shared/contract.ts';
import { plural } from '../../shared/lib/text.ts';
import { api } from '../api.ts';
import { Brakes } from '../panels/brakes.tsx';
import { HeldDrains } from '../panels/drains.tsx';
import { Leases, Line } from '../panels/leases.tsx';
import { PoolMatch, PoolPods } from '../panels/pool-pods.tsx';
import { Reaper } from '../panels/reaper.tsx';
import { Sizing } from '../panels/sizing.tsx';
import { Count, Figure, Figures } from '../parts/figures.tsx';
import { Chips } from '../parts/filters.tsx';
import { Columns, Empty, Heading, Notice, Panel } from '../parts/layout.tsx';
import { hasAny, Listed, Loaded } from '../parts/loaded.tsx';
import { PodRow } from '../parts/pod-row.tsx';
import { sentence } from '../parts/text.ts';
import { type Filters, href, pageHref } from '../route.ts';

export const NoSuchPool = ({ name, pools }: { name: string; pools: PoolSummary[] }) => (
  <Empty title={`There is no pool named ${name}`}>
    {pools.length > 0 && `You can see these: ${pools.map((pool) => pool.name).join(', ')}.`}
  </Empty>
);

function PodsIfAny({ title, filters }: { title: string; filters: Filters }) {
  const pods = api.pods(filters, 5);
  return hasAny(pods) ? (
    <Panel title={title}>
      <Listed feed={pods}>{(pod) => <PodRow key={pod.uid} pod={pod} />}</Listed>
    </Panel>
  ) : null;
}

function WholePool({ pool, mayOperate }: { pool: PoolSummary; mayOperate: boolean }) {
  const { name, inTrouble, free, holdDrains } = pool;
  const demand = api.demand(pool).data;
  const { leases = 0, waiting = 0 } = demand ?? {};
  // A pool whose pods each come with their job has no clients, so none can be kept waiting.
  const hasClients = leases + waiting > 0 || pool.port !== null;
  const reason = hasClients && api.refusal(pool).data?.reason;
  return (
    <>
      {reason && (
        <Notice title={waiting > 0 ? 'Why clients are waiting:' : 'A new client would have to wait:'}>
          {sentence(reason)}
        </Notice>
      )}
      {hasClients && (
        <Figures>
          <Figure
            label="Waiting"
            value={demand && <Count value={waiting} href={pageHref('pool', name, { show: 'line' })} />}
            alarming={waiting > 0}
          />
          <Figure
            label="Leases"
            value={demand && <Count value={leases} href={pageHref('pool', name, { show: 'leases' })} />}
          >
            {demand &&
              leases + waiting > 0 &&
              `with the line, they call for ${plural(demand.desiredPods, 'pod')}`}
          </Figure>
          <Figure
            label="Free pods"
            value={<Count value={free} href={href('', { pool: name, free: 'true' })} />}
          />
          <Figure
            label="Pods in trouble"
            value={<Count value={inTrouble} href={href('', { pool: name, trouble: 'true' })} />}
            alarming={inTrouble > 0}
          />
        </Figures>
      )}
      <Columns
        left={
          <>
            <Panel title="Pods" aside={<PoolMatch pool={pool} />}>
              <PoolPods pool={pool} roomy />
            </Panel>
            <PodsIfAny title="In trouble now" filters={{ pool: name, trouble: 'true' }} />
            <PodsIfAny
              title="Waiting to start"
              filters={{ pool: name, state: 'starting', trouble: 'false' }}
            />
            {holdDrains && <HeldDrains pool={name} limit={holdDrains} />}
          </>
        }
        right={
          <>
            {waiting > 0 && <Line pool={pool} />}
            {leases > 0 && <Leases pool={pool} />}
            <Sizing pool={name} />
            <Reaper filters={{ pool: name }} mayOperate={mayOperate} inFull />
          </>
        }
      />
    </>
  );
}

export const PoolPage = ({
  name,
  show,
  status,
}: {
  name: string;
  show: string | undefined;
  status: ServiceStatus;
}) => (
  <Loaded feed={api.pools()}>
    {({ pools, mayOperate }) => {
      const pool = pools.find((each) => each.name === name);
      if (!pool) return <NoSuchPool name={name} pools={pools} />;
      const Part = show === 'line' ? Line : show === 'leases' ? Leases : undefined;
      return (
        <>
          <Heading title={`Pool ${name}`}>
            <Chips of={{ show: Part && `only its ${show}` }} />
          </Heading>
          <Brakes status={status} only={name} />
          {Part ? <Part pool={pool} /> : <WholePool pool={pool} mayOperate={mayOperate} />}
        </>
      );
    }}
  </Loaded>
);
