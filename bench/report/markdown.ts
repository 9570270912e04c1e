import { type Figure, isMet, show, showTarget, type Table, withUnit } from '../result.ts';

export const figureTable = (figures: Figure[]): Table => ({
  head: ['what', 'measured', 'target', 'result', 'from'],
  rows: figures.map((figure) => [
    figure.what,
    withUnit(figure.value, figure.unit),
    showTarget(figure),
    isMet(figure) ? 'met' : '**missed**',
    figure.detail ?? '',
  ]),
});

export const markdown = ({ head, rows }: Table): string =>
  [head, head.map((_, i) => (typeof rows[0]?.[i] === 'number' ? '--:' : '---')), ...rows]
    .map((cells) => `| ${cells.map((cell) => (typeof cell === 'number' ? show(cell) : cell)).join(' | ')} |`)
    .join('\n');
