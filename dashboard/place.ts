import { setRecent } from './recent.ts';

/** Where the reader was on each page, so that going back returns the scroll and the keyboard there. */

interface Place {
  scrollY: number;
  /** One pod may be linked from several panels, so a link is known by its panel too. */
  focus?: { panel: string | null | undefined; selector: string };
}

const MAX_PLACES = 50;
const places = new Map<string, Place>();
/** A place whose link has yet to be drawn. */
let awaited: Place | undefined;

const panelOf = (element: Element) => element.closest('section')?.getAttribute('aria-label');

export function leavePlace(hash: string): void {
  const focused = document.activeElement;
  const name = ['href', 'id'].find((each) => focused?.closest('main') && focused.hasAttribute(each));
  const focus =
    focused && name
      ? { panel: panelOf(focused), selector: `[${name}="${CSS.escape(focused.getAttribute(name) ?? '')}"]` }
      : undefined;
  setRecent(places, hash, { scrollY, focus }, MAX_PLACES);
  awaited = undefined;
}

export function enterPlace(hash: string): void {
  awaited = places.get(hash);
  document.querySelector('main')?.focus({ preventScroll: true });
  scrollTo(0, awaited?.scrollY ?? 0);
  settlePlace();
}

/** Called after each draw, until the link is there or the reader has moved on. */
export function settlePlace(): void {
  if (!awaited?.focus || !document.activeElement?.matches('main')) return;
  const { panel, selector } = awaited.focus;
  const link = [...document.querySelectorAll<HTMLElement>(`main ${selector}`)].find(
    (each) => panelOf(each) === panel,
  );
  if (!link) return;
  scrollTo(0, awaited.scrollY);
  link.focus();
  awaited = undefined;
}
