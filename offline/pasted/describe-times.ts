import { DAY, HOUR, MINUTE, SECOND } from '../../shared/lib/time.ts';
import { InputError } from '../limits.ts';

/** kubectl rounds an age down, so the true one is less than `ms + unit`. */
export interface Age {
  ms: number;
  unit: number;
}

const UNITS: Record<string, number> = { y: 365 * DAY, d: DAY, h: HOUR, m: MINUTE, s: SECOND };

export const AGE = /(?:\d{1,3}[ydhms]){1,3}|<invalid>|<unknown>/.source;

/** `<invalid>` is a time that lies ahead of kubectl's clock, and so is as good as new. */
export function parseAge(text = ''): Age | undefined {
  if (text === '<invalid>') return { ms: 0, unit: SECOND };
  let age: Age | undefined;
  for (const [, amount, letter = ''] of text.matchAll(/(\d{1,3})([ydhms])/g)) {
    const unit = UNITS[letter] ?? 0;
    age = { ms: (age?.ms ?? 0) + Number(amount) * unit, unit };
  }
  return age;
}

/** Undefined for "never", which is the year 1 or the epoch. */
export function parseDate(text: string, line: number): number | undefined {
  const isWhole = /^\w{3}, \d\d? \w{3} \d{4} \d\d:\d\d:\d\d [+-]\d{4}$/.test(text);
  const ms = isWhole ? Date.parse(text) : Number.NaN;
  if (Number.isNaN(ms))
    throw new InputError(
      `has a time at line ${line} that is cut off or rewritten. Write it as in Sun, 01 Mar 2026 10:00:00 +0000.`,
    );
  return ms > 0 && !text.includes(' 0001 ') ? ms : undefined;
}
