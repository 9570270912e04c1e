import type { IncidentSummary } from '../../shared/contract.ts';
import { oneLine, plural } from '../../shared/lib/text.ts';
import { api } from '../api.ts';
import { type Content, h } from '../dom.ts';
import { DEFAULT_PERIOD, type Filters, overviewHref, poolHref } from '../route.ts';
import { listed, listedIfAny } from './loaded.ts';
import { causeBadge, link, note, panel, row, tag } from './parts.ts';
import type { Scene } from './scene.ts';
import { relativeTime, sentence } from './time.ts';

const TONES = { pending: 'warn', open: 'bad', resolved: 'good' } as const;

/** An incident with no pods is about its scope itself: a pool, a node, or podvigil. */
function subject({ count, scope, pool, cause: { kind } }: IncidentSummary, { since }: Filters): Content {
  if (count > 0) {
    const href = overviewHref({ pool: pool ?? undefined, cause: kind, since });
    return [link(href, `${plural(count, 'pod')} of ${scope}`), causeBadge(kind)];
  }
  if (scope.startsWith('node ')) return link('#/nodes', scope);
  return pool ? link(poolHref(pool), scope) : h('b', {}, oneLine(scope));
}

export function incidents({ filters, status, now }: Scene): Content {
  const { sinks } = status.alerts;
  if (sinks.length === 0) return null;
  const toRow = (incident: IncidentSummary) =>
    row(
      incident.id,
      [tag(incident.status, TONES[incident.status]), subject(incident, filters)],
      [`to ${incident.sink}, `, relativeTime(incident.resolvedAt ?? incident.openedAt, now)],
      sentence(incident.summary),
    );
  return panel(
    'Incidents',
    `alerts go to ${sinks.map(({ name }) => name).join(', ')}`,
    listed(api.incidents(filters, 'open'), toRow, note('No incident is open.')),
    listedIfAny(
      `Resolved in the last ${filters.since ?? DEFAULT_PERIOD}`,
      api.incidents(filters, 'resolved'),
      toRow,
    ),
  );
}
