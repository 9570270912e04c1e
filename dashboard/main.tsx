import { render } from 'preact';
import { SECOND } from '../shared/lib/time.ts';
import { onFeedChange } from './feeds.ts';
import { keepingFocus } from './grid-focus.ts';
import { enterPlace, leavePlace, settlePlace } from './place.ts';
import { parsePlace } from './route.ts';
import { App, titleOf } from './shell/app.tsx';
import { focusSearch } from './shell/search.tsx';
import { applyTheme } from './shell/theme-button.tsx';

/** The read-only dashboard: draws the page that the URL names, again whenever an answer or the time changes. */

const root = document.body.appendChild(document.createElement('div'));
let hash = location.hash || '#/';
let scheduled = false;

function draw(): void {
  const place = parsePlace(hash);
  document.title = [titleOf(place), 'podvigil'].filter(Boolean).join(' · ');
  keepingFocus(() => render(<App place={place} />, root));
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

function navigate({ isTrusted }: Event): void {
  const left = hash;
  leavePlace(left);
  hash = location.hash || '#/';
  draw();
  // Typing a search, or a change of filter or of order, leaves the keyboard on its control.
  const isRefined =
    left.split('?')[0] === hash.split('?')[0] && document.activeElement?.matches('select, thead a');
  if (isTrusted && !isRefined) enterPlace(hash);
}

history.scrollRestoration = 'manual';
addEventListener('hashchange', navigate);
addEventListener('keydown', focusSearch);
document.addEventListener('visibilitychange', drawSoon);
onFeedChange(drawSoon);
setInterval(drawSoon, SECOND / 2);
applyTheme();
draw();
