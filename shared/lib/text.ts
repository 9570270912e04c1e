import { distance as editDistance } from 'fastest-levenshtein';

/** Text from pods is untrusted. These keep it plain wherever it is written. */

// biome-ignore lint/suspicious/noControlCharactersInRegex: removing them is the point
const COLOUR_CODES = /\u001b\[[0-9;?]*[A-Za-z]/g;
const INVISIBLE = /(?![\n\t])[\p{Cc}\p{Cs}\p{Bidi_Control}\u2028\u2029]/gu;

/** Keeps line breaks and tabs; drops every other control and direction character. */
export const plainText = (text: string): string => text.replace(COLOUR_CODES, '').replace(INVISIBLE, '');

export const oneLine = (text: string): string =>
  !/[^ -~]| {2}/.test(text) ? text.trim() : plainText(text.replace(/\s+/g, ' ')).trim();

const wholeCharacters = (text: string) => text.replace(/^[\udc00-\udfff]|[\ud800-\udbff]$/g, '');

export const truncate = (text: string, max: number): string =>
  text.length <= max ? text : `${wholeCharacters(text.slice(0, Math.max(0, max - 1)))}…`;

/** Error chains and logs put the telling part last, so this cuts the middle. */
export function abridge(text: string, max: number): string {
  if (text.length <= max) return text;
  const head = Math.floor(max / 3);
  return truncate(text, head) + wholeCharacters(text.slice(head - max));
}

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

export const compareText = (a: string, b: string): number => (a < b ? -1 : Number(a > b));

export function nearest(word: string, names: readonly string[]): string | undefined {
  const distance = (name: string) => editDistance(word.slice(0, 64).toLowerCase(), name.toLowerCase());
  return names.toSorted((a, b) => distance(a) - distance(b))[0];
}

/** People close a long `[` or `{` in line with its key. kubectl and Helm allow that, but js-yaml wants it further in. */
export const indentClosingBrackets = (yaml: string): string =>
  yaml.replace(/^(?= *[\]}][\]}, ]*(?:#.*)?$)/gm, ' ');
