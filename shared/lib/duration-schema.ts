import * as z from 'zod';
import { DURATION_HELP, DURATION_PATTERN, parseDuration } from './time.ts';

/** Reads a duration as milliseconds. YAML and JSON write a bare `0` as a number, so that is allowed too. */
export const duration = z
  .union([z.string().meta({ pattern: DURATION_PATTERN }), z.literal(0)], {
    error: `expected ${DURATION_HELP}`,
  })
  .transform((value, context) => {
    const ms = parseDuration(String(value));
    if (ms === undefined)
      context.issues.push({ code: 'custom', input: value, message: `expected ${DURATION_HELP}` });
    return ms ?? z.NEVER;
  });
