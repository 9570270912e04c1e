import type { ServiceStatus } from '../../shared/contract.ts';
import { latest } from '../../shared/lib/time.ts';
import { api } from '../api.ts';
import { type Content, h, type View } from '../dom.ts';
import { withOutage } from '../feeds.ts';
import { lastOverview, token } from '../preferences.ts';
import type { Place } from '../route.ts';
import { freshness, freshnessNotice } from './freshness.ts';
import { jobPage } from './job.ts';
import { loaded } from './loaded.ts';
import { nodesPage } from './nodes.ts';
import { overview } from './overview.ts';
import { empty } from './parts.ts';
import { podPage } from './pod.ts';
import { poolPage } from './pool.ts';
import { reportPage } from './report.ts';
import { themeButton } from './theme-button.ts';
import { forgetTokenButton, tokenForm } from './token-form.ts';

export function titleOf(route: Place): string | undefined {
  if ('address' in route) return route.address.name;
  if (route.page === 'pool') return `Pool ${route.name}`;
  return { nodes: 'Nodes', report: 'Report', overview: undefined, unknown: undefined }[route.page];
}

function content(route: Place, status: ServiceStatus, now: number): Content {
  switch (route.page) {
    case 'overview':
      return overview(route.filters, status, now);
    case 'pod':
      return podPage(route.address, now);
    case 'job':
      return jobPage(route.address, now);
    case 'pool':
      return poolPage(route.name, status, now);
    case 'nodes':
      return nodesPage();
    case 'report':
      return reportPage(route.options);
    case 'unknown':
      return empty('There is no such page', 'Check the address.');
  }
}

function navigation({ page }: Place): View {
  const tab = (target: Place['page'], href: string, text: string) =>
    h('a', { href, 'aria-current': page === target && 'page' }, text);
  return h(
    'nav',
    { class: 'tabs' },
    tab('overview', lastOverview.get() ?? '#/', 'Overview'),
    tab('nodes', '#/nodes', 'Nodes'),
    tab('report', '#/report', 'Report'),
  );
}

export function page(route: Place): View {
  const status = api.status();
  const { data, failure } = status;
  const locked = failure?.status === 401;
  // With a browser's clock that runs behind, what has happened would seem yet to come.
  const now = latest(Date.now(), data?.observedAt ? Date.parse(data.observedAt) : undefined) ?? 0;
  const [body, outage] = withOutage(() => {
    if (locked) return tokenForm();
    return data ? content(route, data, now) : !failure && loaded(status, () => null);
  });

  return h(
    'div',
    {},
    h(
      'header',
      { class: 'bar' },
      h('a', { class: 'brand', href: '#/' }, h('img', { src: 'assets/icon.svg', alt: '' }), 'podvigil'),
      data &&
        h('span', { class: 'cluster', title: `Cluster, watched by podvigil ${data.version}` }, data.cluster),
      !locked && navigation(route),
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
      !locked && freshnessNotice(status, outage),
      body,
    ),
  );
}
