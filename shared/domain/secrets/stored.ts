import { isObject } from '../../lib/json.ts';
import { MASK, maskSecrets } from './mask.ts';
import { looksRandom } from './words.ts';

/** Masks what was stored before text was masked on its way in. */

/** The fields of any record that hold or quote text from the cluster. All that lies within one is text too. */
const TEXT_FIELDS = new Set([
  'message',
  'text',
  'logTail',
  'checks',
  'annotations',
  'job',
  'project',
  'team',
  'image',
  'summary',
  'lastKnown',
  'hint',
  'action',
  'reason',
  'answer',
]);

const CUT_WORD = /(?<![^\s"'])[^\s"'…]*…[^\s"']*/g;
/** Half of a URL's credentials, with no "@" or no "://" left to show what it is. */
const HALF_CREDENTIALS = /:\/\/[^/:…]*:(?!\d{1,5}[/…])[^/…]*…|…\/{0,2}[^/@…]+@(?!sha)/;

/** A cut may have taken the name or the prefix by which a secret is known, so what is left of it is judged by its look. */
function maskCutWord(word: string): string {
  const [head = '', tail = ''] = word.split('…');
  const halves = [/sha\d{3}:\w*$/.test(head) ? '' : head.split('/').at(-1), tail.split('/')[0]];
  return HALF_CREDENTIALS.test(word) || halves.some((half) => looksRandom(half ?? '')) ? MASK : word;
}

function masked(value: unknown, isText: boolean): unknown {
  if (typeof value === 'string') return isText ? maskSecrets(value).replace(CUT_WORD, maskCutWord) : value;
  if (Array.isArray(value)) return value.map((item) => masked(item, isText));
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, field]) => [
      key,
      // Selectors read labels, and one may be called "team".
      key === 'labels' ? field : masked(field, isText || TEXT_FIELDS.has(key)),
    ]),
  );
}

/** A copy of a record of any kind, or of its index summary. Ids, names, labels, times and digests stay as they are. */
export const maskStored = <T>(value: T): T => masked(value, false) as T;
