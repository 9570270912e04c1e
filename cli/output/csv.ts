import { oneLine } from '../../shared/lib/text.ts';
import type { Cell, Columns } from './table.ts';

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
