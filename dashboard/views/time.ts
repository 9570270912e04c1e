import { oneLine } from '../../shared/lib/text.ts';
import { formatDuration, parseTime, SECOND } from '../../shared/lib/time.ts';
import { h, type View } from '../dom.ts';

/** Every time on a page is in the reader's own zone. */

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

export const localTime = (at: string | number): string => LOCAL.format(new Date(at));

/** A sentence of the service's, which writes its times in UTC. */
export const sentence = (text: string): string =>
  oneLine(text).replace(ISO_TIME, (at) => (parseTime(at) === undefined ? at : localTime(at)));

export function relativeTime(at: string, now: number): View {
  const age = now - Date.parse(at);
  const span = formatDuration(Math.abs(age));
  const text = Math.abs(age) < SECOND ? 'just now' : age > 0 ? `${span} ago` : `in ${span}`;
  return h('time', { datetime: at, title: localTime(at) }, text);
}
