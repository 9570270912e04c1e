import { readFileSync } from 'node:fs';
import type { Variables } from '../domain/settings/variables.ts';
import { digest } from '../lib/digest.ts';

/**
 * Tells one deploy of a function from the next. The entry file names each chunk by a hash of its content, so it
 * stands for all the code and the config. The settings are read here too, since Lambda updates them apart from the code.
 */
export function buildStamp(entryUrl: string, env: Variables): string {
  const settings = Object.keys(env)
    .filter((name) => name.startsWith('PODVIGIL_') || name === 'AWS_LAMBDA_FUNCTION_MEMORY_SIZE')
    .sort()
    .map((name) => [name, env[name]]);
  return digest(readFileSync(new URL(entryUrl), 'utf8'), settings);
}
