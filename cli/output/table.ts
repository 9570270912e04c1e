import { paint, type Style } from '../../shared/lib/terminal.ts';
import { oneLine, truncate } from '../../shared/lib/text.ts';
import { formatDuration } from '../../shared/lib/time.ts';

export type Cell = string | number | null | undefined | { text: string; style: Style };

const GAP = '   ';
const MIN_WIDTH = 12;

export const age = (time: string): string =>
  formatDuration(Math.max(0, Math.floor((Date.now() - Date.parse(time)) / 1000) * 1000));

const textOf = (cell: Cell) => oneLine(typeof cell === 'object' && cell ? cell.text : String(cell ?? '-'));

/** A column's heading, and how to fill it. */
export type Columns<Item> = Record<string, (item: Item) => Cell>;

/** Empty when there are no items. */
export function tableOf<Item>(items: Item[], columns: Columns<Item>): string {
  const rows = items.map((item) => Object.values(columns).map((cellOf) => cellOf(item)));
  return rows.length > 0 ? formatTable(Object.keys(columns), rows) : '';
}

/** A table in kubectl's manner. To fit a terminal, the last column gives way first, and then the widest. */
export function formatTable(
  header: string[],
  rows: Cell[][],
  columns = process.stdout.columns || Infinity,
): string {
  const texts = [header, ...rows].map((row) => row.map(textOf));
  const widths = header.map((_, i) => texts.reduce((max, row) => Math.max(max, row[i]?.length ?? 0), 0));
  const excess = () => widths.reduce((sum, width) => sum + width + GAP.length, -GAP.length) - columns;
  const last = widths.length - 1;
  if (excess() > 0)
    widths[last] = Math.max(Math.min(MIN_WIDTH, widths[last] ?? 0), (widths[last] ?? 0) - excess());
  while (excess() > 0 && Math.max(...widths) > 4)
    widths[widths.indexOf(Math.max(...widths))] = Math.max(...widths) - 1;

  return texts
    .map((row, y) =>
      row
        .map((text, x) => {
          const width = widths[x] ?? 0;
          const fitted = x === last ? truncate(text, width) : truncate(text, width).padEnd(width);
          const cell = rows[y - 1]?.[x];
          return typeof cell === 'object' && cell ? paint(cell.style, fitted) : fitted;
        })
        .join(GAP),
    )
    .join('\n');
}

/** A spreadsheet runs a cell that begins with one of these, and a label may hold anything. */
const FORMULA = /^[=+\-@＝＋－＠]/;

function field(cell: Cell): string {
  if (typeof cell === 'number') return String(cell);
  const text = oneLine((typeof cell === 'object' ? cell?.text : cell) ?? '');
  // Some spreadsheets split at a semicolon even within quotes.
  const inert = text.replace(FORMULA, "'$&").replace(/;(?=\s*"*[=+\-@])/g, ";'");
  return /[",;]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

export const csvOf = <Item>(items: Item[], columns: Columns<Item>): string =>
  [Object.keys(columns), ...items.map((item) => Object.values(columns).map((cellOf) => cellOf(item)))]
    .map((row) => row.map(field).join(','))
    .join('\n');
