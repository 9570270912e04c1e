import type { PoolSummary, State, Tile } from '../../shared/contract.ts';
import { api } from '../api.ts';
import { h, type View } from '../dom.ts';
import { matches, narrowsPods, tileOf } from '../filters.ts';
import { type Filters, overviewHref } from '../route.ts';
import { grid } from './grid.ts';
import { code, empty, glyph, loaded, note, number, panel, STATES_IN_ORDER } from './parts.ts';

const drawn = new WeakMap<object, { href: string; view: View }>();

/** Thousands of tiles are described again only when the answer or the filters change. */
function once(answer: object, filters: Filters, describe: () => View): View {
  const href = overviewHref(filters);
  const last = drawn.get(answer);
  const view = last?.href === href ? last.view : describe();
  drawn.set(answer, { href, view });
  return view;
}

function pods(pool: PoolSummary, all: Tile[], filters: Filters, cutShort: string | false): View {
  const shown = all.filter((pod) => matches(pod, filters));
  const nothing = narrowsPods(filters)
    ? note('No pod matches the filters.')
    : empty('No pods in this pool', 'A pod appears here once it matches ', scope(pool), '.');
  return h(
    'div',
    {},
    shown.length > 0 ? grid(pool.name, shown) : nothing,
    shown.length > 0 &&
      shown.length < all.length &&
      note(`${number(shown.length)} of ${number(all.length)} pods.`),
    cutShort && note(`Only the ${cutShort} ${number(all.length)} pods were read.`),
  );
}

const scope = ({ namespace, selector }: PoolSummary) =>
  code(
    `${namespace === '*' ? '-A' : `-n ${[namespace].flat().join(',')}`}${selector ? ` -l ${selector}` : ''}`,
  );

/** The grid's legend, its counts and a filter in one. */
function stateLinks({ counts }: PoolSummary, filters: Filters): View {
  const link = (state: State) => {
    const chosen = filters.state === state;
    const href = overviewHref({ ...filters, state: chosen ? undefined : state });
    return h(
      'a',
      { key: state, href, 'aria-current': chosen },
      glyph(state),
      h('b', {}, number(counts[state])),
      ` ${state}`,
    );
  };
  return h('div', { class: 'legend' }, STATES_IN_ORDER.filter((state) => counts[state] > 0).map(link));
}

export const poolPanel = (pool: PoolSummary, filters: Filters): View =>
  panel(
    `Pool ${pool.name}`,
    scope(pool),
    stateLinks(pool, filters),
    filters.state === 'gone'
      ? loaded(api.gonePods(pool, filters), (page) =>
          once(page, filters, () => pods(pool, page.pods.map(tileOf), filters, !!page.cursor && 'newest')),
        )
      : loaded(api.tiles(pool), (page) =>
          once(page, filters, () => pods(pool, page.tiles, filters, page.truncated && 'first')),
        ),
  );
