import type { CauseKind, State } from '../../shared/contract.ts';
import { oneLine } from '../../shared/lib/text.ts';
import { type Content, h, type View } from '../dom.ts';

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

export const percent = (fraction: number): string => `${(fraction * 100).toFixed(2)}%`;
export const sum = (values: number[]): number => values.reduce((a, b) => a + b, 0);

export const glyph = (state: State): View =>
  h('span', { class: 'glyph', 'data-state': state, 'aria-hidden': true }, GLYPHS[state]);

export const stateBadge = (state: State): View => h('span', { class: 'state' }, glyph(state), state);

export const causeBadge = (cause: CauseKind): View =>
  h('span', { class: 'cause', 'data-cause': cause }, cause);

export const tag = (text: string, tone?: 'good' | 'warn' | 'bad'): View =>
  h('span', { class: 'tag', 'data-tone': tone }, text);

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

export const rows = (items: View[]): View => h('ul', { class: 'rows' }, items);

export const row = (key: string, lead: Content, trail: Content, ...detail: Content[]): View =>
  h(
    'li',
    { key },
    h('div', { class: 'lead' }, lead),
    h('div', { class: 'trail' }, trail),
    detail.map((line) => h('p', {}, line)),
  );

export const link = (href: string, text: string): View => h('a', { href }, oneLine(text));

export const separated = (parts: Content[]): Content =>
  parts.filter(Boolean).map((part, index) => [index > 0 && ' · ', part]);

export const columns = (left: Content, right: Content): View =>
  h('div', { class: 'columns' }, h('div', {}, left), h('div', {}, right));

/** The detail has a line of its own, so that its numbers never run into the value. */
export const figure = (label: string, value: string | undefined, detail?: Content, alarming = false): View =>
  h(
    'div',
    { class: 'panel', key: label, 'data-tone': alarming && 'bad' },
    h('dt', {}, label),
    h('dd', {}, h('strong', {}, value ?? '–'), h('p', {}, detail)),
  );

export const figures = (...items: Content[]): View => h('dl', { class: 'figures' }, items);

/** Leaves out what has no value. */
export const facts = (entries: Record<string, Content | number>): View =>
  h(
    'dl',
    { class: 'facts' },
    Object.entries(entries).map(([label, value]) => {
      if (value === null || value === undefined || value === false) return null;
      const content = typeof value === 'object' ? value : oneLine(`${value}`);
      return h('div', {}, h('dt', {}, label), h('dd', {}, content));
    }),
  );
