import { CAUSE_KINDS, type PoolSummary } from '../../shared/contract.ts';
import { h, type View } from '../dom.ts';
import { narrowsPods } from '../filters.ts';
import { DEFAULT_PERIOD, type Filters, overviewHref, PERIODS } from '../route.ts';
import { STATES_IN_ORDER } from './parts.ts';

const field = (id: keyof Filters, label: string, control: View) =>
  h('div', { class: 'field' }, h('label', { for: id }, label), control);

export function filterBar(filters: Filters, pools: PoolSummary[]): View {
  const hrefWith = (id: keyof Filters, { target }: Event) =>
    overviewHref({ ...filters, [id]: (target as HTMLInputElement | HTMLSelectElement).value });

  const choice = (id: keyof Filters, label: string, values: readonly string[], preset = '') =>
    field(
      id,
      label,
      h(
        'select',
        { id, value: filters[id] ?? preset, onchange: (event) => location.assign(hrefWith(id, event)) },
        !preset && h('option', { value: '' }, 'all'),
        values.map((value) => h('option', { value }, value)),
      ),
    );

  const poolNames = pools.map(({ name }) => name);
  return h(
    'search',
    { class: 'filters' },
    field(
      'name',
      'Name',
      h('input', {
        id: 'name',
        type: 'search',
        placeholder: 'namespace/pod',
        autocomplete: 'off',
        spellcheck: 'false',
        'aria-keyshortcuts': '/',
        value: filters.name ?? '',
        // Replaced, so that Back does not undo one letter at a time.
        oninput: (event) => location.replace(hrefWith('name', event)),
      }),
    ),
    choice('pool', 'Pool', poolNames),
    choice('state', 'State', STATES_IN_ORDER),
    choice('cause', 'Cause', CAUSE_KINDS),
    choice('since', 'Period', PERIODS, DEFAULT_PERIOD),
    (filters.pool || narrowsPods(filters)) &&
      h('a', { href: overviewHref({ since: filters.since }) }, 'Clear filters'),
  );
}
