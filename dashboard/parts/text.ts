import { oneLine } from '../../shared/lib/text.ts';
import { parseTime } from '../../shared/lib/time.ts';

/** Numbers, times and sentences as a page gives them. Every time is in the reader's own zone. */

const NUMBERS = new Intl.NumberFormat('en');
const HOURS = new Intl.NumberFormat('en', { minimumFractionDigits: 1, maximumFractionDigits: 1 });
const SHARES = new Intl.NumberFormat('en', { style: 'percent', maximumSignificantDigits: 2 });
const LOCAL = new Intl.DateTimeFormat(undefined, {
  month: 'short',
  day: 'numeric',
  hour: '2-digit',
  minute: '2-digit',
  second: '2-digit',
  hourCycle: 'h23',
});
// One that follows "=" is part of a command, which must stay fit to paste.
const ISO_TIME = /(?<![=\w])\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z/g;

export const number = (value: number): string => NUMBERS.format(value);
export const hours = (value: number): string => (value > 0 && value < 0.05 ? '<0.1' : HOURS.format(value));
export const share = (fraction: number): string => SHARES.format(fraction);
export const sum = (values: number[]): number => values.reduce((a, b) => a + b, 0);

/** A place or a length in a chart. */
export const percent = (fraction: number): string => `${(fraction * 100).toFixed(2)}%`;

export const localTime = (at: string | number): string => LOCAL.format(new Date(at));

/** A sentence of the service's, which writes its times in UTC. */
export const sentence = (text: string): string =>
  oneLine(text).replace(ISO_TIME, (at) => (parseTime(at) === undefined ? at : localTime(at)));
