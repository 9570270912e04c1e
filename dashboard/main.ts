import { SECOND } from '../shared/lib/time.ts';
import { patch } from './dom.ts';
import { onFeedChange } from './feeds.ts';
import { keepingFocus, moveInGrid, moveTabStop } from './grid-focus.ts';
import { enterPlace, leavePlace, settlePlace } from './place.ts';
import { lastOverview } from './preferences.ts';
import { overviewHref, parsePlace } from './route.ts';
import { page, titleOf } from './views/page.ts';
import { applyTheme } from './views/theme-button.ts';

/** The read-only dashboard: draws the page that the URL names, again whenever an answer or the time changes. */

const root = document.body.appendChild(document.createElement('div'));
let hash = location.hash || '#/';
let scheduled = false;

function draw(): void {
  const route = parsePlace(hash);
  if (route.page === 'overview' && lastOverview.get() !== overviewHref(route.filters))
    lastOverview.set(overviewHref(route.filters));
  document.title = [titleOf(route), 'podvigil'].filter(Boolean).join(' · ');
  keepingFocus(() => patch(root, page(route).children));
  settlePlace();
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
  const left = hash;
  leavePlace(left);
  hash = location.hash || '#/';
  draw();
  // A change of filter leaves the keyboard on its control.
  const staysPut = left.split('?')[0] === hash.split('?')[0] && document.activeElement?.matches('.filters *');
  if (!staysPut) enterPlace(hash);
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
