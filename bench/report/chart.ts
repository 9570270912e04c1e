import { show, type Table } from '../result.ts';

const SERIES = [
  { label: 'LIST of the pool, not decoded', colour: '#c2570c' },
  { label: 'podvigil: confirmed sticky pick', colour: '#1d4ed8' },
  { label: 'GET of one pod', colour: '#6b7280' },
];
const [WIDTH, LEFT, RIGHT, TOP, BAR, GAP] = [720, 100, 90, 76, 20, 18];

/** The table of picks as bars on a linear scale. It has its own background, so it reads on a dark page too. */
export function chart({ rows }: Table): string {
  const longest = Math.max(...rows.flatMap((row) => row.slice(1).map(Number)));
  const group = SERIES.length * BAR + GAP;
  const height = TOP + rows.length * group;
  const legend = SERIES.map(
    ({ label, colour }, i) =>
      `<rect x="${16 + i * 240}" y="43" width="12" height="12" fill="${colour}"/><text x="${34 + i * 240}" y="54">${label}</text>`,
  );
  const bars = rows.flatMap(([pods, ...values], row) => [
    `<text x="${LEFT - 10}" y="${TOP + row * group + 1.5 * BAR + 3}" text-anchor="end">${pods} pods</text>`,
    ...values.map((ms, i) => {
      const y = TOP + row * group + i * BAR;
      const width = Math.max(1, Math.round(((WIDTH - LEFT - RIGHT) * Number(ms)) / longest));
      return `<rect x="${LEFT}" y="${y}" width="${width}" height="${BAR - 3}" fill="${SERIES[i]?.colour}"/><text x="${LEFT + width + 6}" y="${y + 13}">${show(Number(ms))} ms</text>`;
    }),
  ]);
  const title = 'Median time to pick a pod';
  return `${[
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" width="${WIDTH}" font-family="sans-serif" font-size="13" fill="#111827">`,
    `<title>${title}</title>`,
    `<rect width="${WIDTH}" height="${height}" rx="6" fill="#ffffff"/>`,
    `<text x="16" y="27" font-size="16" font-weight="bold">${title}</text>`,
    ...legend,
    ...bars,
    '</svg>',
  ].join('\n')}\n`;
}
