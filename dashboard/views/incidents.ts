import type { IncidentSummary } from '../../shared/contract.ts';
import { oneLine, plural } from '../../shared/lib/text.ts';
import { api } from '../api.ts';
import { h, type View } from '../dom.ts';
import { overviewHref } from '../route.ts';
import { brakeNotices } from './brakes.ts';
import { causeBadge, code, empty, loaded, panel, relativeTime, row, rows, tag } from './parts.ts';
import type { Scene } from './scene.ts';

const TONES = { pending: 'warn', open: 'bad', resolved: 'good' } as const;

const incidentRow = (incident: IncidentSummary, { filters, now }: Scene) => {
  const href = overviewHref({
    pool: incident.pool ?? undefined,
    cause: incident.cause.kind,
    since: filters.since,
  });
  return row(
    incident.id,
    [
      tag(incident.status, TONES[incident.status]),
      h('a', { href }, `${plural(incident.count, 'pod')} of ${oneLine(incident.scope)}`),
      causeBadge(incident.cause.kind),
    ],
    [`to ${incident.sink}, `, relativeTime(incident.openedAt, now)],
    oneLine(incident.summary),
  );
};

export function incidents(scene: Scene): View {
  const { pool, cause } = scene.filters;
  const { sinks, silences } = scene.status.alerts;
  return panel(
    'Incidents',
    sinks.length > 0 && `alerts go to ${sinks.map(({ name }) => name).join(', ')}`,
    brakeNotices('Alerts are silenced', silences, pool),
    loaded(api.incidents(), ({ incidents }) => {
      const shown = incidents.filter(
        (each) => (!pool || each.pool === pool) && (!cause || each.cause.kind === cause),
      );
      if (shown.length > 0) return rows(shown.map((each) => incidentRow(each, scene)));
      if (sinks.length > 0)
        return empty(
          incidents.length > 0 ? 'No incident matches the filters' : 'No incidents',
          'Pods that die of one cause together are reported as one.',
        );
      return empty(
        'No alerts are set up',
        'Add Slack, PagerDuty or a webhook under ',
        code('alerts'),
        ' in podvigil.yaml, and pods that die together are reported as one incident.',
      );
    }),
  );
}
