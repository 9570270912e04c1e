import { AGE, type Age, parseAge } from './describe-times.ts';
import { NAME, type Named } from './parse-lines.ts';

/** A row of the Events of `kubectl describe`, or of a table of Events, which also names their objects. */
export interface EventRow extends Named {
  kind?: string;
  id?: string;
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

const SEEN = `(?<last>${AGE})(?:\\s+\\(x(?<count>\\d+) over (?<first>${AGE})\\))?`;
const subjectAfter = (seen: string) =>
  `(?:(?<namespace>${NAME})\\s+)?${seen}\\s+(?<type>Normal|Warning)\\s+(?<reason>\\S+)\\s+(?<kind>\\w+)/(?<name>\\S+)`;

/** `kubectl get events -o wide`, and then both `kubectl get events` and `kubectl events`. */
const TABLE_LAYOUTS = [
  `${subjectAfter(`(?<last>${AGE})`)}(?:\\s+${FIELD_PATH})?(?:\\s+${SOURCE})?\\s+(?<message>\\S(?:.*\\S)?)\\s+(?<first>${AGE})\\s+(?<count>\\d+)\\s+(?<id>\\S+\\.[\\da-f-]{8,})$`,
  subjectAfter(SEEN),
];
export const EVENT_ROW = new RegExp(`^${subjectAfter(SEEN)}`);

const LAYOUTS = [
  ...TABLE_LAYOUTS,
  `(?<type>[A-Z]\\w+)\\s+(?<reason>\\S+)\\s+${SEEN}(?:\\s+${SOURCE})?(?:\\s+${FIELD_PATH}:)?`,
  // Up to kubectl 1.7.
  `(?<first>${AGE})\\s+(?<last>${AGE})\\s+(?<count>\\d+)\\s+\\{?(?<component>[\\w./-]+)(?:,? (?<host>[a-z0-9][\\w.-]*))? ?\\}?\\s+(?:${FIELD_PATH}\\s+)?(?<type>Normal|Warning)\\s+(?<reason>\\S+)`,
].map((layout) => new RegExp(`^${layout}(?=\\s|$)`));

export function parseEventRow(text: string): EventRow | undefined {
  for (const layout of LAYOUTS) {
    const match = layout.exec(text);
    if (!match) continue;
    const { type = '', reason = '', last, first = last, count = 1, ...source } = match.groups ?? {};
    const message = match.groups?.message ?? text.slice(match[0].length).trim();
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
