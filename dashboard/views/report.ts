import { CAUSE_KINDS, REPORT_KEYS, type ReportRow } from '../../shared/contract.ts';
import { oneLine } from '../../shared/lib/text.ts';
import { api } from '../api.ts';
import { type Content, h, type View } from '../dom.ts';
import { overviewHref, PERIODS, REPORT_PERIODS, type ReportOptions } from '../route.ts';
import { choice } from './filter-bar.ts';
import { loaded } from './loaded.ts';
import { empty, figure, figures, link, note, number, panel, percent, sum } from './parts.ts';
import { localTime } from './time.ts';

/** What deaths cost, with the platform's share told apart from the jobs' own. */

const MAX_BARS = 10;
const HOURS = new Intl.NumberFormat('en', { minimumFractionDigits: 1, maximumFractionDigits: 1 });
const hours = (value: number) => (value > 0 && value < 0.05 ? '<0.1' : HOURS.format(value));

type Measure = Exclude<keyof ReportRow, 'key'>;

const COLUMNS: [heading: string, measure: Measure, format: typeof number][] = [
  ['Finished', 'finished', number],
  ['Deaths', 'deaths', number],
  ["Platform's deaths", 'retryable', number],
  ['Pod hours', 'podHours', hours],
  ["Platform's hours", 'platformHours', hours],
  ['CPU hours', 'cpuHours', hours],
  ['GPU hours', 'gpuHours', hours],
];

function nameOf({ key }: ReportRow, { by, pool, since }: ReportOptions): Content {
  if (key === null) return h('i', {}, `no ${by}`);
  const filters = { pool, since: PERIODS.find((period) => period === since) };
  if (!filters.since || by === 'team' || by === 'project') return oneLine(key);
  const value = by === 'cause' ? { cause: CAUSE_KINDS.find((kind) => kind === key) } : { [by]: key };
  return link(overviewHref({ ...filters, ...value }), key);
}

function totals(rows: ReportRow[]): View {
  const total = (measure: Measure) => sum(rows.map((row) => row[measure]));
  return figures(
    figure('Finished', number(total('finished')), 'jobs that ended, well or not'),
    figure('Deaths', number(total('deaths')), `the platform's share is ${number(total('retryable'))}`),
    figure('Pod hours', hours(total('podHours')), `the platform's share is ${hours(total('platformHours'))}`),
    figure('CPU hours', hours(total('cpuHours'))),
    figure('GPU hours', hours(total('gpuHours'))),
  );
}

function chart(all: ReportRow[], options: ReportOptions): Content {
  const rows = all.filter(({ deaths }) => deaths > 0);
  if (rows.length === 0) return null;
  const longest = rows[0]?.podHours || 1;
  const bar = (row: ReportRow) => {
    const { podHours, platformHours } = row;
    const part = (share: string, from: number, to: number) =>
      h('rect', {
        'data-share': share,
        x: percent(from / longest),
        width: percent(Math.max(0, to - from) / longest),
        height: '100%',
      });
    const label = `${hours(platformHours)} of ${hours(podHours)} pod hours are the platform's`;
    return h(
      'li',
      { key: `${row.key}` },
      h('span', {}, nameOf(row, options)),
      h(
        'svg',
        { role: 'img', 'aria-label': label },
        h('title', {}, label),
        part('platform', 0, platformHours),
        part('own', platformHours, podHours),
      ),
      h('b', {}, hours(podHours)),
    );
  };
  return panel(
    `Pod hours interrupted, by ${options.by}`,
    [
      h('span', { class: 'cause', 'data-share': 'platform' }, "the platform's"),
      h('span', { class: 'cause', 'data-share': 'own' }, "the job's own"),
    ],
    h('ol', { class: 'bars' }, rows.slice(0, MAX_BARS).map(bar)),
    note(
      rows.length > MAX_BARS && `These are the first ${MAX_BARS} of ${number(rows.length)}. `,
      "Hours are an upper bound, since podvigil cannot see checkpoints. A death is the platform's when the same work may well succeed on another pod.",
    ),
  );
}

const table = (rows: ReportRow[], options: ReportOptions): View =>
  panel(
    'All figures',
    'most hours first',
    h(
      'div',
      { class: 'table', tabindex: 0 },
      h(
        'table',
        {},
        h(
          'thead',
          {},
          h(
            'tr',
            {},
            [options.by, ...COLUMNS.map(([heading]) => heading)].map((text) =>
              h('th', { scope: 'col' }, text),
            ),
          ),
        ),
        h(
          'tbody',
          {},
          rows.map((row) =>
            h(
              'tr',
              { key: `${row.key}` },
              h('th', { scope: 'row' }, nameOf(row, options)),
              COLUMNS.map(([, measure, format]) => h('td', {}, format(row[measure]))),
            ),
          ),
        ),
      ),
    ),
  );

export const reportPage = (options: ReportOptions): Content => [
  h('h1', {}, 'What deaths cost'),
  h(
    'search',
    { class: 'filters' },
    choice('by', 'By', REPORT_KEYS, options.by),
    choice('pool', 'Pool', ['', ...(api.pools().data?.pools.map(({ name }) => name) ?? [])], options.pool),
    choice('since', 'Period', REPORT_PERIODS, options.since),
  ),
  loaded(api.report(options), ({ rows, since }) =>
    rows.length > 0
      ? [h('p', {}, `Since ${localTime(since)}`), totals(rows), chart(rows, options), table(rows, options)]
      : empty(`No job has ended since ${localTime(since)}`),
  ),
];
