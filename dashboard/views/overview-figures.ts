import type { State } from '../../shared/contract.ts';
import { api, livePods } from '../api.ts';
import type { View } from '../dom.ts';
import { DEFAULT_PERIOD, overviewHref } from '../route.ts';
import { totalsByCause } from './deaths-chart.ts';
import { figure, figures, link, number, separated, sum } from './parts.ts';
import type { Scene } from './scene.ts';
import { TROUBLE } from './trouble.ts';

/** The headline numbers. One that the filters cannot narrow is left out. */
export function overviewFigures({ filters, pools, status: { nodes } }: Scene): View {
  const count = (state: State) => sum(pools.map(({ counts }) => counts[state]));
  const trouble = TROUBLE.filter(count);
  const deaths = api.deathCounts(filters).data;
  const totals = deaths && totalsByCause(deaths);
  return figures(
    !filters.cause && figure('Pods ready', number(count('ready')), `of ${number(sum(pools.map(livePods)))}`),
    figure(
      'In trouble',
      number(sum(trouble.map(count))),
      separated(
        trouble.map((state) =>
          link(
            overviewHref({ ...filters, state }),
            trouble.length > 1 ? `${state} ${number(count(state))}` : state,
          ),
        ),
      ),
      trouble.length > 0,
    ),
    figure(
      `Deaths in ${filters.since ?? DEFAULT_PERIOD}`,
      totals && `${number(sum(totals.map(([, total]) => total)))}${deaths.truncated ? '+' : ''}`,
      totals?.[0] && `${totals.length > 1 ? 'led by' : 'all'} ${totals[0][0]}`,
    ),
    !filters.cause &&
      !filters.node &&
      nodes !== null &&
      nodes.total > 0 &&
      figure(
        'Nodes ready',
        number(nodes.total - nodes.notReady),
        `of ${number(nodes.total)} in the cluster`,
        nodes.notReady > 0,
      ),
  );
}
