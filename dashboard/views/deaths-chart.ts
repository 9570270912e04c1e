import { CAUSE_KINDS, type CauseKind, type DeathCounts } from '../../shared/contract.ts';
import { plural } from '../../shared/lib/text.ts';
import { DAY, formatDuration, SECOND } from '../../shared/lib/time.ts';
import { api } from '../api.ts';
import { type Content, h, type View } from '../dom.ts';
import { DEFAULT_PERIOD, type Filters, overviewHref } from '../route.ts';
import { loaded } from './loaded.ts';
import { causeBadge, note, number, panel, percent } from './parts.ts';

/** Stacked bars. Places are percentages, so that the chart stretches and its labels do not. */

type Total = [cause: CauseKind, total: number];

const TIME_LABELS = 4;
const CLOCK = new Intl.DateTimeFormat(undefined, { hour: '2-digit', minute: '2-digit', hourCycle: 'h23' });
const CALENDAR = new Intl.DateTimeFormat(undefined, {
  weekday: 'short',
  hour: '2-digit',
  minute: '2-digit',
  hourCycle: 'h23',
});

/** The commonest first. */
export const totalsByCause = ({ buckets }: DeathCounts): Total[] =>
  CAUSE_KINDS.map(
    (cause): Total => [cause, buckets.reduce((sum, { counts }) => sum + (counts[cause] ?? 0), 0)],
  )
    .filter(([, total]) => total > 0)
    .sort((a, b) => b[1] - a[1]);

/** A round number whose half is whole. */
function axisTop(highest: number): number {
  const step = 2 * 10 ** Math.max(0, Math.floor(Math.log10(highest / 2)));
  return Math.max(1, Math.ceil(highest / step)) * step;
}

function bars({ buckets, bucketSeconds }: DeathCounts, totals: Total[]): View {
  const format = buckets.length * bucketSeconds * SECOND >= DAY ? CALENDAR : CLOCK;
  const heights = buckets.map(({ counts }) => totals.reduce((sum, [cause]) => sum + (counts[cause] ?? 0), 0));
  const top = axisTop(Math.max(...heights));
  const width = 1 / buckets.length;
  const labelEvery = Math.ceil(buckets.length / TIME_LABELS);

  const levels = [0, 0.5, 1].map((level) => [
    h('line', { x1: 0, x2: '100%', y1: percent(1 - level), y2: percent(1 - level) }),
    h('text', { x: -8, y: percent(1 - level), dy: 4, 'text-anchor': 'end' }, number(top * level)),
  ]);
  const columns = buckets.map(({ at, counts }, index) => {
    const time = format.format(Date.parse(at));
    let stacked = 0;
    const segments = totals.map(([cause]) => {
      const count = counts[cause];
      if (!count) return null;
      stacked += count;
      const place = {
        x: percent((index + 0.1) * width),
        y: percent(1 - stacked / top),
        width: percent(0.8 * width),
        height: percent(count / top),
      };
      return h('rect', { ...place, 'data-cause': cause }, h('title', {}, `${time}: ${count} ${cause}`));
    });
    const labelled = (buckets.length - 1 - index) % labelEvery === 0;
    const label = { x: percent((index + 1) * width), y: '100%', dy: 18, 'text-anchor': 'end' };
    return h('g', { key: at }, segments, labelled && h('text', label, time));
  });
  const description = totals.map(([cause, total]) => `${plural(total, 'pod')} ${cause}`).join(', ');
  return h('div', { class: 'chart' }, h('svg', { role: 'img', 'aria-label': description }, levels, columns));
}

function legend(totals: Total[], filters: Filters): View {
  const link = ([cause, total]: Total) => {
    const chosen = filters.cause === cause;
    const href = overviewHref({ ...filters, cause: chosen ? undefined : cause });
    return h(
      'a',
      { key: cause, href, 'aria-current': chosen },
      causeBadge(cause),
      ' ',
      h('b', {}, number(total)),
    );
  };
  return h('div', { class: 'legend' }, totals.map(link));
}

/** It is left out while nothing has died, which the list of deaths says. */
export function deathsChart(filters: Filters): Content {
  const feed = api.deathCounts(filters);
  const totals = feed.data && totalsByCause(feed.data);
  if (totals?.length === 0) return null;
  return panel(
    'Deaths by cause',
    feed.data &&
      `last ${filters.since ?? DEFAULT_PERIOD}, ${formatDuration(feed.data.bucketSeconds * SECOND)} a bar`,
    loaded(feed, (deaths) => [
      legend(totals ?? [], filters),
      bars(deaths, totals ?? []),
      deaths.truncated && note('There were more deaths than one answer reads, so the oldest bars are short.'),
    ]),
  );
}
