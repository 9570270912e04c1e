import { integer, type Json, object, string, time } from '../../lib/json.ts';
import { oneLine, plainText, truncate } from '../../lib/text.ts';
import { shorten } from './shorten.ts';
import type { Condition } from './types.ts';

const MAX_MESSAGE_LENGTH = 800;
const MAX_WORD_LENGTH = 512;

/** Free text from the cluster, made plain and bounded on its way in. */
export function message(value: unknown): string | undefined {
  const text = plainText(string(value) ?? '').trim();
  return string(text.length > MAX_MESSAGE_LENGTH ? shorten(text, MAX_MESSAGE_LENGTH) : text);
}

/** A name or a reason. The API server checks few of the reasons, and a file is checked by nobody. */
export function word(value: unknown): string | undefined {
  const text = string(value);
  return text && string(truncate(/^[!-~]+$/.test(text) ? text : oneLine(text), MAX_WORD_LENGTH));
}

/** A file that passed through a template or a spreadsheet may have its numbers in quotes. */
export const whole = (value: unknown): number | undefined =>
  integer(typeof value === 'string' && /^-?\d+$/.test(value) ? Number(value) : value);

export const resourceVersionOf = (raw: Json): string => string(object(raw.metadata).resourceVersion) ?? '0';

export const projectCondition = (raw: Json): Condition => ({
  type: word(raw.type) ?? '',
  // YAML reads an unquoted True as a boolean.
  holds: raw.status === 'True' || raw.status === true,
  reason: word(raw.reason),
  message: message(raw.message),
  at: time(raw.lastTransitionTime),
});
