import type { IncidentSummary } from '../../shared/contract.ts';
import { oneLine } from '../../shared/lib/text.ts';
import { api, period } from '../api.ts';
import { Ago } from '../parts/ago.tsx';
import { CauseBadge } from '../parts/badges.tsx';
import { Count } from '../parts/figures.tsx';
import { Panel, Row } from '../parts/layout.tsx';
import { Listed } from '../parts/loaded.tsx';
import { sentence } from '../parts/text.ts';
import { type Filters, pageHref } from '../route.ts';

/** An incident with no pods is about its scope itself: a pool, a node, or podvigil. */
function Subject({ incident: { id, count, scope, pool, cause } }: { incident: IncidentSummary }) {
  if (count > 0)
    return (
      <>
        <Count
          value={count}
          href={pageHref('incident', id)}
        >{`${count === 1 ? 'pod' : 'pods'} of ${oneLine(scope)}`}</Count>
        <CauseBadge kind={cause.kind} />
      </>
    );
  const node = /^node (\S+)$/.exec(scope)?.[1];
  return (
    <a href={node ? pageHref('node', node) : pool ? pageHref('pool', pool) : undefined}>{oneLine(scope)}</a>
  );
}

export const Incidents = ({
  filters,
  status,
  size,
}: {
  filters: Filters;
  status: 'open' | 'resolved';
  size?: number;
}) => (
  <Panel title={status === 'open' ? 'Open incidents' : 'Resolved incidents'}>
    <Listed
      feed={api.incidents(filters, status, size)}
      none={status === 'open' ? 'No incident is open.' : `None in the last ${period(filters.since)}.`}
    >
      {(incident) => (
        <Row
          key={incident.id}
          lead={<Subject incident={incident} />}
          trail={
            <>
              {incident.sink && `to ${incident.sink}, `}
              <Ago at={incident.resolvedAt ?? incident.openedAt} />
            </>
          }
        >
          <p>{sentence(incident.summary)}</p>
        </Row>
      )}
    </Listed>
  </Panel>
);
