export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

export const iso = (ms: number): string => new Date(ms).toISOString().replace('.000Z', 'Z');

export const isoOrNull = (ms: number | undefined): string | null => (ms === undefined ? null : iso(ms));

/** Only ISO 8601 with a zone: `Date.parse` alone would read "1" as a date, and a bare time as local. */
export function parseTime(text: string): number | undefined {
  if (!/^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d))?$/.test(text)) return undefined;
  const ms = Date.parse(text);
  return Number.isNaN(ms) ? undefined : ms;
}

const UNITS = { d: DAY, h: HOUR, m: MINUTE, s: SECOND, ms: 1 };
const DURATION_PART = /(\d+(?:\.\d+)?)(ms|[dhms])/g;
/** The form of a duration, for JSON Schemas. */
export const DURATION_PATTERN = `^(0|(${DURATION_PART.source})+)$`;
const MAX_DURATION = 3650 * DAY;

export const DURATION_HELP = 'a duration such as 90s, 5m, 1h30m, 7d or 0';

export function parseDuration(text: string): number | undefined {
  if (text === '0') return 0;
  if (text === '' || text.length > 40) return undefined;
  let total = 0;
  const rest = text.replace(DURATION_PART, (_, amount: string, unit: keyof typeof UNITS) => {
    total += Number(amount) * UNITS[unit];
    return '';
  });
  return rest === '' && total <= MAX_DURATION ? Math.round(total) : undefined;
}

/** The two largest units, as kubectl prints an age. */
export function formatDuration(ms: number): string {
  if (ms > 0 && ms < SECOND) return `${Math.round(ms)}ms`;
  const units = ['d', 'h', 'm', 's'] as const;
  const first = units.findIndex((unit) => ms >= UNITS[unit]);
  const large = units[first];
  if (!large) return '0s';
  const small = units[first + 1];
  const rest = small ? Math.floor((ms % UNITS[large]) / UNITS[small]) : 0;
  return `${Math.floor(ms / UNITS[large])}${large}${rest ? `${rest}${small}` : ''}`;
}

type Moment = number | undefined;

export function earliest(...times: Moment[]): Moment {
  let first: Moment;
  for (const time of times) if (time !== undefined && (first === undefined || time < first)) first = time;
  return first;
}

export function latest(...times: Moment[]): Moment {
  let last: Moment;
  for (const time of times) if (time !== undefined && (last === undefined || time > last)) last = time;
  return last;
}

/** Resolves early, without an error, when the signal fires. */
export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve();
    const wake = () => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', wake);
      resolve();
    };
    const timer = setTimeout(wake, ms);
    signal?.addEventListener('abort', wake);
  });
}

/** Doubles from `first` up to `max`, with a fifth of jitter so that retries spread out. */
export const backOff = (attempt: number, first: number, max: number): number =>
  Math.round(Math.min(max, first * 2 ** attempt * (1 + Math.random() / 5)));

/** Reads a Retry-After header: seconds, or an HTTP date. */
export function retryAfterMs(header: string | null | undefined, now: number): number | undefined {
  if (!header) return undefined;
  const ms = /^\d+(\.\d+)?$/.test(header.trim()) ? Number(header) * SECOND : Date.parse(header) - now;
  return Number.isNaN(ms) ? undefined : Math.max(0, Math.round(ms));
}

/** Clocks that are in order may differ by this much. */
const CLOCK_SLACK = 5 * SECOND;

export const liesAhead = (time: number, now: number): boolean => time > now + CLOCK_SLACK;

export const hourOf = (time: number): number => Math.floor(time / HOUR) * HOUR;
