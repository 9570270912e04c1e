import { type Json, object, string, time } from '../json.ts';
import { abridge, plainText } from '../text.ts';
import type { Condition } from './types.ts';

const LONGEST_MESSAGE = 800;

/** Free text from the cluster, made plain and bounded on its way in. */
export const message = (value: unknown): string | undefined =>
  string(abridge(plainText(string(value) ?? '').trim(), LONGEST_MESSAGE));

export const resourceVersionOf = (raw: Json): string => string(object(raw.metadata).resourceVersion) ?? '0';

export const projectCondition = (raw: Json): Condition => ({
  type: string(raw.type) ?? '',
  // YAML reads an unquoted True as a boolean.
  holds: raw.status === 'True' || raw.status === true,
  reason: string(raw.reason),
  message: message(raw.message),
  at: time(raw.lastTransitionTime),
});
