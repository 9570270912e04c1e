import type { CauseKind, State, Verdict } from '../../shared/contract.ts';
import { oneLine } from '../../shared/lib/text.ts';
import { formatDuration, SECOND } from '../../shared/lib/time.ts';
import { type Content, h, type View } from '../dom.ts';
import type { Feed } from '../feeds.ts';
import { podHref } from '../route.ts';

/** The pieces that several views share. */

/** From healthy to dead, which is the order of every listing. No state is told by colour alone. */
export const GLYPHS: Record<State, string> = {
  ready: '●',
  starting: '○',
  unready: '◐',
  terminating: '↓',
  stuck: '!',
  lost: '?',
  failed: '✕',
  succeeded: '✓',
  gone: '–',
};
export const STATES_IN_ORDER = Object.keys(GLYPHS) as State[];

const NUMBERS = new Intl.NumberFormat('en');
export const number = (value: number): string => NUMBERS.format(value);

export const glyph = (state: State): View =>
  h('span', { class: 'glyph', 'data-state': state, 'aria-hidden': true }, GLYPHS[state]);

export const stateBadge = (state: State): View => h('span', { class: 'state' }, glyph(state), state);

export const causeBadge = (cause: CauseKind): View =>
  h('span', { class: 'cause', 'data-cause': cause }, cause);

export const tag = (text: string, tone?: 'good' | 'warn' | 'bad'): View =>
  h('span', { class: 'tag', 'data-tone': tone }, text);

export const podLink = (pod: Verdict): View =>
  h('a', { href: podHref(pod) }, oneLine(`${pod.namespace}/${pod.name}`));

export function relativeTime(at: string, now: number): View {
  const age = now - Date.parse(at);
  const span = formatDuration(Math.abs(age));
  const text = Math.abs(age) < SECOND ? 'just now' : age > 0 ? `${span} ago` : `in ${span}`;
  return h('time', { datetime: at, title: at }, text);
}

export const panel = (title: string, aside: Content, ...body: Content[]): View =>
  h(
    'section',
    { class: 'panel', key: title, 'aria-label': title },
    h('header', {}, h('h2', {}, title), h('div', { class: 'aside' }, aside)),
    body,
  );

export const empty = (title: string, ...advice: Content[]): View =>
  h('div', { class: 'empty' }, h('strong', {}, title), h('p', {}, advice));

export const note = (...content: Content[]): View => h('p', { class: 'note' }, content);

export const code = (text: string): View => h('code', {}, text);

export const notice = (tone: 'warn' | 'bad', title: string, ...detail: Content[]): View =>
  h('p', { class: 'notice', 'data-tone': tone, role: 'alert' }, h('strong', {}, title), ' ', detail);

/** A feed's data, or why there is none. Old data stays on show through a failure, and is marked as old. */
export function loaded<T>({ data, failure }: Feed<T>, show: (data: T) => Content): Content {
  if (failure?.status === 403)
    return empty('This token may not see this', 'It takes ', code('PODVIGIL_TOKEN'), '.');
  if (data) return [failure && note(tag('out of date', 'warn'), ' ', oneLine(failure.detail)), show(data)];
  if (failure) return notice('bad', 'Could not load this.', oneLine(failure.detail), ' Trying again.');
  return h('p', { class: 'loading' }, 'Loading…');
}

export const rows = (items: View[]): View => h('ul', { class: 'rows' }, items);

export const row = (key: string, lead: Content, trail: Content, ...detail: Content[]): View =>
  h(
    'li',
    { key },
    h('div', { class: 'lead' }, lead),
    h('div', { class: 'trail' }, trail),
    h('p', {}, detail),
  );
