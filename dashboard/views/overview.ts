import { oneLine } from '../../shared/lib/text.ts';
import { api } from '../api.ts';
import { type Content, h } from '../dom.ts';
import { deathsChart } from './deaths-chart.ts';
import { figures } from './figures.ts';
import { filterBar } from './filter-bar.ts';
import { incidents } from './incidents.ts';
import { empty, loaded } from './parts.ts';
import { poolPanel } from './pool.ts';
import { reaper } from './reaper.ts';
import { recentDeaths } from './recent-deaths.ts';
import type { Scene } from './scene.ts';

export const overview = (scene: Scene): Content =>
  loaded(api.pools(), ({ pools }) => {
    const { filters } = scene;
    const chosen = pools.filter(({ name }) => !filters.pool || name === filters.pool);
    const heading = [h('h1', { class: 'unseen' }, 'Overview'), filterBar(filters, pools)];
    if (filters.pool && chosen.length === 0) {
      const names = pools.map(({ name }) => name).join(', ');
      return [heading, empty(`There is no pool named ${oneLine(filters.pool)}`, `The pools are: ${names}.`)];
    }
    return [
      heading,
      figures(chosen, scene),
      h(
        'div',
        { class: 'columns' },
        h(
          'div',
          {},
          chosen.map((pool) => poolPanel(pool, filters)),
          deathsChart(filters),
          incidents(scene),
        ),
        h('div', {}, recentDeaths(scene), reaper(chosen, scene)),
      ),
    ];
  });
