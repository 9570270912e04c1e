import { AGE, type Age, parseAge } from './describe-times.ts';

/** A row of the Events of `kubectl describe`. */
export interface EventRow {
  type: string;
  reason: string;
  first?: Age;
  last?: Age;
  count: number;
  component?: string;
  host?: string;
  fieldPath?: string;
  message: string;
}

const FIELD_PATH = /(?<fieldPath>spec\.\w+\{[\w-]+\})/.source;

/** A source may be missing. Where the columns have collapsed, only its small first letter tells it from a message. */
const SOURCE = /(?<component>[a-z][\w./-]*|[A-Z][\w./-]*(?=\s\s|\t))(?:, (?<host>\S+))?/.source;

const LAYOUTS = [
  `(?<type>[A-Z]\\w+)\\s+(?<reason>\\S+)\\s+(?<last>${AGE})(?:\\s+\\(x(?<count>\\d+) over (?<first>${AGE})\\))?(?:\\s+${SOURCE})?(?:\\s+${FIELD_PATH}:)?`,
  // Up to kubectl 1.7.
  `(?<first>${AGE})\\s+(?<last>${AGE})\\s+(?<count>\\d+)\\s+\\{?(?<component>[\\w./-]+)(?:,? (?<host>[a-z0-9][\\w.-]*))? ?\\}?\\s+(?:${FIELD_PATH}\\s+)?(?<type>Normal|Warning)\\s+(?<reason>\\S+)`,
].map((layout) => new RegExp(`^${layout}(?=\\s|$)`));

export function parseEventRow(text: string): EventRow | undefined {
  for (const layout of LAYOUTS) {
    const match = layout.exec(text);
    if (!match) continue;
    const { type = '', reason = '', last, first = last, count = 1, ...source } = match.groups ?? {};
    const message = text.slice(match[0].length).trim();
    return {
      ...source,
      type,
      reason,
      first: parseAge(first),
      last: parseAge(last),
      count: Number(count),
      message,
    };
  }
  return undefined;
}
