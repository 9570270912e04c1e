import { CAUSE_KINDS, type PoolSummary } from '../../shared/contract.ts';
import { oneLine } from '../../shared/lib/text.ts';
import { h, type View } from '../dom.ts';
import { DEFAULT_PERIOD, type Filters, hrefWith, overviewHref, PERIODS } from '../route.ts';
import { link, STATES_IN_ORDER } from './parts.ts';

const TYPING_PAUSE_MS = 200;
let typing: number | undefined;

const field = (id: string, label: string, control: View) =>
  h('div', { class: 'field', key: id }, h('label', { for: id }, label), control);

/** Sets the URL's parameter `id`. An empty value stands for all. */
export function choice(id: string, label: string, values: readonly string[], chosen = ''): View {
  const onchange = ({ target }: Event) => location.assign(hrefWith(id, (target as HTMLSelectElement).value));
  // The chosen value is on offer even before the list that holds it has arrived.
  const options = [...new Set([...values, chosen])].map((value) =>
    h('option', { key: value, value }, oneLine(value) || 'all'),
  );
  return field(id, label, h('select', { id, value: chosen, onchange }, options));
}

/** Each search is a scan by the service, so it waits for a pause in the typing. */
function searchSoon({ target }: Event): void {
  clearTimeout(typing);
  typing = setTimeout(() => {
    if (!(target instanceof HTMLInputElement) || !target.isConnected) return;
    // One step for Back to undo, however many letters follow.
    const isRefining = new URLSearchParams(location.hash.split('?')[1]).has('name');
    history[isRefining ? 'replaceState' : 'pushState'](null, '', hrefWith('name', target.value));
    // At once, so that no letter can be typed between the URL and the draw.
    dispatchEvent(new Event('hashchange'));
  }, TYPING_PAUSE_MS);
}

export function filterBar(filters: Filters, pools: PoolSummary[]): View {
  const { pool, state, cause, node, name, since } = filters;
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
        maxlength: 320,
        'aria-keyshortcuts': '/',
        value: name ?? '',
        oninput: searchSoon,
      }),
    ),
    choice('pool', 'Pool', ['', ...pools.map((each) => each.name)], pool),
    choice('state', 'State', ['', ...STATES_IN_ORDER], state),
    choice('cause', 'Cause', ['', ...CAUSE_KINDS], cause),
    node && choice('node', 'Node', [''], node),
    choice('since', 'Period', PERIODS, since ?? DEFAULT_PERIOD),
    (pool || state || cause || node || name) && link(overviewHref({ since }), 'Clear filters'),
  );
}
