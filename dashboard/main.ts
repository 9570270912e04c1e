import { SECOND } from '../shared/lib/time.ts';
import { patch } from './dom.ts';
import { onFeedChange } from './feeds.ts';
import { keepingFocus, moveInGrid, moveTabStop } from './grid-focus.ts';
import { type Filters, parseRoute, podHref, type Route } from './route.ts';
import { page } from './views/page.ts';
import { applyTheme } from './views/theme-button.ts';

/** The read-only dashboard: draws the page that the URL names, again whenever an answer or the time changes. */

const root = document.body.appendChild(document.createElement('div'));
let route: Route = parseRoute(location.hash);
/** Where the way back from a pod leads. */
let overview: { filters: Filters; scrollY: number } = { filters: {}, scrollY: 0 };
let scheduled = false;

function draw(): void {
  if (route.page === 'overview') overview.filters = route.filters;
  document.title = route.page === 'pod' ? `${route.pod.name} · podvigil` : 'podvigil';
  keepingFocus(() => patch(root, page(route, overview.filters).children));
  if (document.activeElement === document.body) document.getElementById('token')?.focus();
}

function drawSoon(): void {
  if (scheduled || document.hidden) return;
  scheduled = true;
  requestAnimationFrame(() => {
    scheduled = false;
    draw();
  });
}

function navigate(): void {
  const left = route;
  route = parseRoute(location.hash);
  if (left.page === 'overview') overview = { filters: left.filters, scrollY };
  draw();
  if (left.page === 'overview' && route.page === 'overview') return;
  scrollTo(0, route.page === 'overview' ? overview.scrollY : 0);
  const opener = left.page === 'pod' && root.querySelector(`a[href="${CSS.escape(podHref(left.pod))}"]`);
  if (opener instanceof HTMLElement) opener.focus();
  else root.querySelector('main')?.focus({ preventScroll: true });
}

function focusSearch(event: KeyboardEvent): void {
  const search = document.getElementById('name');
  if (event.key !== '/' || !search || event.target === search || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  search.focus();
}

history.scrollRestoration = 'manual';
addEventListener('hashchange', navigate);
addEventListener('keydown', moveInGrid);
addEventListener('keydown', focusSearch);
addEventListener('focusin', moveTabStop);
document.addEventListener('visibilitychange', drawSoon);
onFeedChange(drawSoon);
setInterval(drawSoon, SECOND / 2);
applyTheme();
draw();
