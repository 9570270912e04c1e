import type { ServiceStatus } from '../../shared/contract.ts';
import { api } from '../api.ts';
import { DeathsPage } from '../pages/deaths.tsx';
import { IncidentPage, IncidentsPage } from '../pages/incidents.tsx';
import { JobPage } from '../pages/job.tsx';
import { NodePage, NodesPage } from '../pages/nodes.tsx';
import { Overview } from '../pages/overview.tsx';
import { PodPage } from '../pages/pod.tsx';
import { narrowsPods, PodsPage } from '../pages/pods.tsx';
import { PoolPage } from '../pages/pool.tsx';
import { ReportPage } from '../pages/report.tsx';
import { RerunsPage } from '../pages/reruns.tsx';
import { Empty, Note } from '../parts/layout.tsx';
import { token } from '../preferences.ts';
import { href, type Place } from '../route.ts';
import { Freshness, FreshnessNotice } from './freshness.tsx';
import { Search } from './search.tsx';
import { ThemeButton } from './theme-button.tsx';
import { ForgetToken, TokenForm } from './token-form.tsx';

const TABS: Partial<Record<Place['page'], string>> = {
  '': 'Overview',
  deaths: 'Deaths',
  reruns: 'Re-runs',
  incidents: 'Incidents',
  nodes: 'Nodes',
  report: 'Report',
};

export const titleOf = (place: Place): string | undefined =>
  'address' in place ? place.address.name : 'name' in place ? place.name : place.page && TABS[place.page];

function Page({ place, status }: { place: Place; status: ServiceStatus }) {
  const { filters } = place;
  // Every list would be empty, which is not to say that all is well.
  if (status.namespaces?.length === 0 && place.page !== 'pod')
    return (
      <Empty title="This token may read no pods">It needs get on pods in one of a pool's namespaces.</Empty>
    );
  switch (place.page) {
    case '':
      return narrowsPods(filters) ? (
        <PodsPage filters={filters} />
      ) : (
        <Overview filters={filters} status={status} />
      );
    case 'deaths':
      return <DeathsPage filters={filters} />;
    case 'reruns':
      return <RerunsPage filters={filters} />;
    case 'incidents':
      return <IncidentsPage filters={filters} />;
    case 'nodes':
      return <NodesPage filters={filters} />;
    case 'report':
      return <ReportPage filters={filters} />;
    case 'pod':
      return <PodPage address={place.address} uid={filters.uid} />;
    case 'job':
      return <JobPage address={place.address} pod={filters.pod} />;
    case 'pool':
      return <PoolPage name={place.name} show={filters.show} status={status} />;
    case 'node':
      return <NodePage name={place.name} show={filters.show} />;
    case 'incident':
      return <IncidentPage id={place.name} />;
    case 'unknown':
      return <Empty title="There is no such page">Check the address.</Empty>;
  }
}

export function App({ place }: { place: Place }) {
  const status = api.status();
  const { data, failure } = status;
  const locked = failure?.status === 401;
  return (
    <>
      <header class="bar">
        <a class="brand" href="#/">
          <img src="assets/icon.svg" alt="" />
          podvigil
        </a>
        {data && (
          <span class="cluster" title={`Cluster, watched by podvigil ${data.version}`}>
            {data.cluster}
          </span>
        )}
        {!locked && (
          <>
            <nav class="tabs" aria-label="Pages">
              {Object.entries(TABS).map(([page, words]) => (
                <a
                  key={page}
                  href={href(page, { pool: place.filters.pool })}
                  aria-current={page === place.page ? 'page' : undefined}
                >
                  {words}
                </a>
              ))}
            </nav>
            <Search place={place} />
          </>
        )}
        <div class="tools">
          {!locked && <Freshness status={status} />}
          {!locked && token.get() && <ForgetToken />}
          <ThemeButton />
        </div>
      </header>
      <main tabIndex={-1}>
        {locked ? (
          <TokenForm />
        ) : (
          <>
            <FreshnessNotice status={status} />
            {data ? <Page place={place} status={data} /> : !failure && <p class="loading">Loading…</p>}
            {data?.namespaces?.[0] && (
              <Note>This token sees only the pods in {data.namespaces.join(', ')}.</Note>
            )}
          </>
        )}
      </main>
    </>
  );
}
