import type { ServiceStatus } from '../../shared/contract.ts';
import { api } from '../api.ts';
import { type Content, h } from '../dom.ts';
import type { Filters } from '../route.ts';
import { brakes } from './brakes.ts';
import { deathsChart } from './deaths-chart.ts';
import { filterBar } from './filter-bar.ts';
import { incidents } from './incidents.ts';
import { loaded } from './loaded.ts';
import { matches } from './matches.ts';
import { suspects } from './nodes.ts';
import { overviewFigures } from './overview-figures.ts';
import { columns, empty } from './parts.ts';
import { noSuchPool } from './pool.ts';
import { poolPanel } from './pool-panel.ts';
import { reaper } from './reaper.ts';
import { recentDeaths } from './recent-deaths.ts';
import type { Scene } from './scene.ts';
import { trouble } from './trouble.ts';

/** A panel is on show only if every filter that is set applies to it. */
function panels(scene: Scene, mayOperate: boolean): Content {
  const { filters, pools, status } = scene;
  if (filters.name || filters.state) return matches(scene);
  const present =
    filters.cause || filters.node
      ? matches(scene)
      : [
          !filters.pool && status.nodes && suspects(),
          trouble(scene),
          pools.map((pool) => poolPanel(pool, filters)),
        ];
  return [
    brakes(scene),
    overviewFigures(scene),
    columns(present, [
      mayOperate && incidents(scene),
      deathsChart(filters),
      recentDeaths(scene),
      mayOperate && reaper(scene),
    ]),
  ];
}

export function overview(filters: Filters, status: ServiceStatus, now: number): Content {
  const feed = api.pools(filters);
  return [
    h('h1', { class: 'unseen' }, 'Overview'),
    filterBar(filters, feed.data?.pools ?? []),
    loaded(feed, ({ pools: all, mayOperate }) => {
      const pools = all.filter(({ name }) => name === (filters.pool ?? name));
      if (pools.length > 0) return panels({ filters, pools, status, now }, mayOperate);
      return filters.pool
        ? noSuchPool(filters.pool, all)
        : empty('This token may see no pool', "It needs get on pods in one of a pool's namespaces.");
    }),
  ];
}
