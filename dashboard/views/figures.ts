import type { PoolSummary, State } from '../../shared/contract.ts';
import { api, livePods } from '../api.ts';
import { h, type View } from '../dom.ts';
import { DEFAULT_PERIOD } from '../route.ts';
import { totalsByCause } from './deaths-chart.ts';
import { number } from './parts.ts';
import type { Scene } from './scene.ts';

const TROUBLE: State[] = ['stuck', 'lost', 'failed'];

const sum = (values: number[]) => values.reduce((a, b) => a + b, 0);

const figure = (label: string, value: number | undefined, detail: string, alarming = false) =>
  h(
    'div',
    { class: 'panel', 'data-tone': alarming && 'bad' },
    h('dt', {}, label),
    h('dd', {}, h('strong', {}, value === undefined ? '–' : number(value)), ' ', h('span', {}, detail)),
  );

/** The headline numbers of the chosen pools. */
export function figures(pools: PoolSummary[], { filters, status: { nodes } }: Scene): View {
  const count = (state: State) => sum(pools.map(({ counts }) => counts[state]));
  const trouble = TROUBLE.filter(count);
  const deaths = api.deaths(filters).data;
  const totals = deaths && totalsByCause(deaths);
  return h(
    'dl',
    { class: 'figures' },
    figure('Pods ready', count('ready'), `of ${number(sum(pools.map(livePods)))}`),
    figure(
      'In trouble',
      sum(trouble.map(count)),
      trouble.map((state) => `${number(count(state))} ${state}`).join(', '),
      trouble.length > 0,
    ),
    figure(
      `Deaths in ${filters.since ?? DEFAULT_PERIOD}`,
      totals && sum(totals.map(([, total]) => total)),
      totals?.[0] ? `led by ${totals[0][0]}` : '',
    ),
    figure(
      'Nodes ready',
      nodes?.total ? nodes.total - nodes.notReady : undefined,
      nodes?.total ? `of ${number(nodes.total)}` : 'not known',
      Boolean(nodes?.notReady),
    ),
  );
}
