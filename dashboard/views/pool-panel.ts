import type { PoolSummary, State, Tile } from '../../shared/contract.ts';
import { plural } from '../../shared/lib/text.ts';
import { api } from '../api.ts';
import { h, type View } from '../dom.ts';
import { DEFAULT_PERIOD, type Filters, overviewHref, poolHref } from '../route.ts';
import { grid } from './grid.ts';
import { loaded } from './loaded.ts';
import { code, glyph, link, note, number, STATES_IN_ORDER, separated } from './parts.ts';

/** Thousands of tiles are described again only when the answer changes. */
const grids = new WeakMap<Tile[], View>();

function gridOf(pool: PoolSummary, tiles: Tile[]): View {
  const view = grids.get(tiles) ?? grid(pool.name, tiles);
  grids.set(tiles, view);
  return view;
}

export const poolMatch = ({ namespace, selector }: PoolSummary): View =>
  code(
    `${namespace === '*' ? '-A' : `-n ${[namespace].flat().join(',')}`}${selector ? ` -l ${selector}` : ''}`,
  );

/** The grid's legend, its counts and a filter in one. */
function stateLinks({ name, counts, goneTruncated }: PoolSummary, { since }: Filters): View {
  const stateLink = (state: State) =>
    h(
      'a',
      { key: state, href: overviewHref({ pool: name, state, since }) },
      glyph(state),
      h('b', {}, number(counts[state]), state === 'gone' && goneTruncated && '+'),
      state === 'gone' ? ` gone in ${since ?? DEFAULT_PERIOD}` : ` ${state}`,
    );
  return h('div', { class: 'legend' }, STATES_IN_ORDER.filter((state) => counts[state] > 0).map(stateLink));
}

export const poolPods = (pool: PoolSummary, filters: Filters): View =>
  h(
    'div',
    {},
    stateLinks(pool, filters),
    loaded(api.tiles(pool), ({ tiles, truncated }) => [
      tiles.length > 0 ? gridOf(pool, tiles) : note('No pod matches ', poolMatch(pool), '.'),
      truncated && note(`Only ${number(tiles.length)} pods are drawn, those in trouble first.`),
    ]),
  );

export function poolPanel(pool: PoolSummary, filters: Filters): View {
  const { leases = 0, waiting = 0 } = api.demand(pool).data ?? {};
  const title = `Pool ${pool.name}`;
  return h(
    'section',
    { class: 'panel', key: title, 'aria-label': title },
    h(
      'header',
      {},
      h('h2', {}, link(poolHref(pool.name), title)),
      h(
        'div',
        { class: 'aside' },
        separated([leases > 0 && plural(leases, 'lease'), waiting > 0 && `${number(waiting)} waiting`]),
      ),
    ),
    poolPods(pool, filters),
  );
}
