import type { CauseKind } from '../../shared/contract.ts';
import { DAY } from '../../shared/lib/time.ts';
import { percent, sum } from './text.ts';

/** Stacked bars over time. Places are percentages, so that the chart stretches and its labels do not. */

export interface Bar {
  at: number;
  parts: { value: number; words: string; cause?: CauseKind }[];
}

const TIME_LABELS = 4;
const CLOCK = { hour: '2-digit', minute: '2-digit', hourCycle: 'h23' } as const;
const HOUR_OF_DAY = new Intl.DateTimeFormat(undefined, CLOCK);
const HOUR_OF_WEEK = new Intl.DateTimeFormat(undefined, { weekday: 'short', ...CLOCK });
const DATE = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric' });

/** A round number, whose half is a whole number of `unit`. */
function axisTop(highest: number, unit: number): number {
  const step = 2 * Math.max(unit, 10 ** Math.floor(Math.log10(highest / 2)));
  return Math.max(1, Math.ceil(highest / step)) * step;
}

interface ChartProps {
  bars: Bar[];
  description: string;
  /** The smallest step of its axis, and how a value is written there. */
  unit: number;
  format: (value: number) => string;
  most?: number;
}

export function TimeChart({ bars, description, unit, format, most = Infinity }: ChartProps) {
  const span = (bars.at(-1)?.at ?? 0) - (bars[0]?.at ?? 0);
  const times = span > 3 * DAY ? DATE : span >= DAY ? HOUR_OF_WEEK : HOUR_OF_DAY;
  const heightOf = (parts: Bar['parts']) => sum(parts.map(({ value }) => value));
  const top = Math.min(most, axisTop(Math.max(...bars.map(({ parts }) => heightOf(parts))), unit));
  const width = 1 / bars.length;
  const labelEvery = Math.ceil(bars.length / TIME_LABELS);
  return (
    <div class="chart">
      <svg role="img" aria-label={description}>
        {[0, 0.5, 1].map((level) => (
          <g key={level}>
            <line x1={0} x2="100%" y1={percent(1 - level)} y2={percent(1 - level)} />
            <text x={-8} y={percent(1 - level)} dy={4} text-anchor="end">
              {format(top * level)}
            </text>
          </g>
        ))}
        {bars.map(({ at, parts }, index) => (
          <g key={at}>
            {parts.map(({ value, words, cause }, place) => (
              <rect
                key={cause}
                data-cause={cause}
                x={percent((index + 0.1) * width)}
                y={percent(1 - heightOf(parts.slice(0, place + 1)) / top)}
                width={percent(0.8 * width)}
                height={percent(value / top)}
              >
                <title>{`${HOUR_OF_WEEK.format(at)}: ${words}`}</title>
              </rect>
            ))}
            {(bars.length - 1 - index) % labelEvery === 0 && (
              <text x={percent((index + 1) * width)} y="100%" dy={18} text-anchor="end">
                {times.format(at)}
              </text>
            )}
          </g>
        ))}
      </svg>
    </div>
  );
}
