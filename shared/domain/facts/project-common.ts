import { integer, type Json, object, string, time } from '../../lib/json.ts';
import { abridge, oneLine, plainText, truncate } from '../../lib/text.ts';
import { maskSecrets, type Patterns } from '../secrets/mask.ts';
import type { Condition } from '../snapshots/types.ts';
import { shorten } from './shorten.ts';

const MAX_MESSAGE_LENGTH = 800;
/** So far beyond what is kept that a secret which this cut halves is dropped with the rest. */
const MAX_MASKED_LENGTH = 32 * 1024;
const MAX_WORD_LENGTH = 512;

/** Free text from the cluster, made plain, masked and bounded on its way in. A cut could halve a secret, so it comes last. */
export function message(value: unknown, patterns: Patterns): string | undefined {
  const text = maskSecrets(abridge(plainText(string(value) ?? '').trim(), MAX_MASKED_LENGTH), patterns);
  return string(text.length > MAX_MESSAGE_LENGTH ? shorten(text, MAX_MESSAGE_LENGTH) : text);
}

/** A name or a reason. The API server checks few of the reasons, and a file is checked by nobody. */
export function word(value: unknown): string | undefined {
  const text = string(value);
  return text && string(truncate(/^[!-~]+$/.test(text) ? text : oneLine(text), MAX_WORD_LENGTH));
}

/** A word that its writer was free to choose, such as a job's name. */
export const freeWord = (value: unknown, patterns: Patterns): string | undefined =>
  word(maskSecrets(oneLine(string(value) ?? ''), patterns));

/** A file that passed through a template or a spreadsheet may have its numbers in quotes. */
export const whole = (value: unknown): number | undefined =>
  integer(typeof value === 'string' && /^-?\d+$/.test(value) ? Number(value) : value);

export const resourceVersionOf = (raw: Json): string => string(object(raw.metadata).resourceVersion) ?? '0';

export const projectCondition = (raw: Json, patterns: Patterns): Condition => ({
  type: word(raw.type) ?? '',
  // YAML reads an unquoted True as a boolean.
  holds: raw.status === 'True' || raw.status === true,
  reason: word(raw.reason),
  message: message(raw.message, patterns),
  at: time(raw.lastTransitionTime),
});
