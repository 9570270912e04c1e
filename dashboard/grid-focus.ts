/** A grid is one stop for Tab however many pods it has; arrow keys move within it. */

const PAGE_ROWS = 10;

const tileOf = (target: EventTarget | null) =>
  target instanceof HTMLElement && target.matches('.tile') ? target : undefined;

const indexOf = (tile: HTMLElement) => [...(tile.parentElement?.children ?? [])].indexOf(tile);

export function moveTabStop({ target }: Event): void {
  const tile = tileOf(target);
  if (!tile) return;
  tile.parentElement?.querySelector('[tabindex="0"]')?.setAttribute('tabindex', '-1');
  tile.tabIndex = 0;
}

export function moveInGrid(event: KeyboardEvent): void {
  const tile = tileOf(event.target);
  const grid = tile?.parentElement;
  if (!tile || !grid || event.altKey || event.metaKey) return;
  const columns = getComputedStyle(grid).gridTemplateColumns.split(' ').length;
  const steps: Record<string, number> = {
    ArrowLeft: -1,
    ArrowRight: 1,
    ArrowUp: -columns,
    ArrowDown: columns,
    PageUp: -columns * PAGE_ROWS,
    PageDown: columns * PAGE_ROWS,
    Home: -Infinity,
    End: Infinity,
  };
  const step = steps[event.key];
  if (step === undefined) return;
  event.preventDefault();
  tileNear(grid, indexOf(tile) + step)?.focus();
}

const tileNear = ({ children }: Element, index: number) =>
  tileOf(children.item(Math.max(0, Math.min(children.length - 1, index))));

/** Runs a redraw. If that removes the focused pod, its neighbour takes the focus. */
export function keepingFocus(redraw: () => void): void {
  const focused = document.activeElement;
  const tile = tileOf(focused);
  const place = tile?.parentElement && { grid: tile.parentElement, index: indexOf(tile) };
  redraw();
  if (focused instanceof HTMLElement && focused !== document.activeElement) {
    const heir = focused.isConnected ? focused : place && tileNear(place.grid, place.index);
    heir?.focus({ preventScroll: true });
  }
  for (const grid of document.querySelectorAll('.grid'))
    if (!grid.querySelector('[tabindex="0"]')) grid.firstElementChild?.setAttribute('tabindex', '0');
}
