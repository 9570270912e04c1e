/** What a scenario reports, and what bench/results.json holds. */

export type Target = { atMost: number } | { atLeast: number };

export interface Figure {
  what: string;
  value: number;
  unit: string;
  target: Target;
  /** The measurements that the value was worked out from. */
  detail?: string;
}

export interface Table {
  head: string[];
  rows: (string | number)[][];
}

export interface Result {
  figures: Figure[];
  /** By the name of the place in docs/performance.md where each goes. */
  tables?: Record<string, Table>;
  /** Against the build that `--against` names. They are printed, and never recorded. */
  against?: Figure[];
}

/** One measurement against another of the same run, both in this unit. */
export const ratio = (
  what: string,
  [own, other]: [number, number],
  unit: string,
  target: Target,
  more = '',
): Figure => ({
  what,
  value: own / other,
  unit: '×',
  target,
  detail: `${withUnit(own, unit)} against ${withUnit(other, unit)}${more && `; ${more}`}`,
});

export interface Results {
  machine: string;
  /** `stolen` is the share of the cores' time that went to other virtual machines. */
  scenarios: Record<string, Result & { date: string; seconds: number; stolen: number }>;
}

export const isMet = ({ value, target }: Figure): boolean =>
  'atMost' in target ? value <= target.atMost : value >= target.atLeast;

/** Three significant digits, which is already more than a second run repeats. */
export const show = (value: number): string =>
  value.toLocaleString(
    'en-US',
    value >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 },
  );

export const withUnit = (value: number, unit: string): string =>
  unit === '$' ? `$${show(value)}` : `${show(value)}${unit === '×' || unit === '' ? '' : ' '}${unit}`;

export const showTarget = ({ target, unit }: Figure): string =>
  'atMost' in target ? `≤ ${withUnit(target.atMost, unit)}` : `≥ ${withUnit(target.atLeast, unit)}`;
