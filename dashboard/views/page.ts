import { latest } from '../../shared/lib/time.ts';
import { api } from '../api.ts';
import { type Content, h, type View } from '../dom.ts';
import { token } from '../preferences.ts';
import { type Filters, overviewHref, type Route } from '../route.ts';
import { freshness, freshnessNotice } from './freshness.ts';
import { overview } from './overview.ts';
import { empty, loaded } from './parts.ts';
import { podPage } from './pod.ts';
import { themeButton } from './theme-button.ts';
import { forgetTokenButton, tokenForm } from './token-form.ts';

export function page(route: Route, lastFilters: Filters): View {
  const status = api.status();
  const { data, failure } = status;
  const locked = failure?.status === 401;
  // With a browser's clock that runs behind, what has happened would seem yet to come.
  const now = latest(Date.now(), data?.observedAt ? Date.parse(data.observedAt) : undefined) ?? 0;
  const back = h('a', { class: 'back', href: overviewHref(lastFilters) }, '← Overview');

  function content(): Content {
    if (locked) return tokenForm();
    if (!data) return !failure && loaded(status, () => null);
    if (route.page === 'overview') return overview({ filters: route.filters, status: data, now });
    if (route.page === 'pod') return [back, podPage(route.pod, now)];
    return [back, empty('There is no such page', 'Check the address.')];
  }

  return h(
    'div',
    {},
    h(
      'header',
      { class: 'bar' },
      h('a', { class: 'brand', href: '#/' }, h('img', { src: 'assets/icon.svg', alt: '' }), 'podvigil'),
      data &&
        h('span', { class: 'cluster', title: `Cluster, watched by podvigil ${data.version}` }, data.cluster),
      h(
        'div',
        { class: 'tools' },
        !locked && freshness(status, now),
        !locked && token.get() && forgetTokenButton(),
        themeButton(),
      ),
    ),
    h(
      'main',
      { key: locked ? 'token' : route.page, tabindex: -1 },
      !locked && freshnessNotice(status),
      content(),
    ),
  );
}
