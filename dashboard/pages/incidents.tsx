import { oneLine } from '../../shared/lib/text.ts';
import { api } from '../api.ts';
import { Incidents } from '../panels/incidents.tsx';
import { Ago } from '../parts/ago.tsx';
import { CauseBadge, Tag } from '../parts/badges.tsx';
import { PoolAndPeriod } from '../parts/filters.tsx';
import { Heading, Note, Panel } from '../parts/layout.tsx';
import { Listed, Loaded } from '../parts/loaded.tsx';
import { PodRow } from '../parts/pod-row.tsx';
import { sentence } from '../parts/text.ts';
import type { Filters } from '../route.ts';

export const IncidentsPage = ({ filters }: { filters: Filters }) => (
  <>
    <Heading title="Incidents">
      <PoolAndPeriod {...filters} />
    </Heading>
    <Incidents filters={filters} status="open" />
    <Incidents filters={filters} status="resolved" />
    <Note>An incident is what an alert is about, so trouble that no sink hears of opens none.</Note>
  </>
);

export function IncidentPage({ id }: { id: string }) {
  const feed = api.incident(id);
  return (
    <Loaded feed={feed}>
      {({
        first: {
          incident: { scope, status, cause, summary, openedAt, resolvedAt },
        },
      }) => (
        <>
          <section class="panel headline" data-tone={resolvedAt ? 'good' : 'bad'} aria-label="Incident">
            <h1>Incident of {oneLine(scope)}</h1>
            <p class="lead">
              <Tag tone={resolvedAt ? 'good' : 'bad'}>{status}</Tag>
              <CauseBadge kind={cause.kind} />
              <Ago at={resolvedAt ?? openedAt} />
            </p>
            <p class="summary">{sentence(summary)}</p>
          </section>
          <Panel title="Its pods" aside="as they are now">
            <Listed feed={feed} none="It has no pods.">
              {(pod) => <PodRow key={pod.uid} pod={pod} />}
            </Listed>
          </Panel>
        </>
      )}
    </Loaded>
  );
}
