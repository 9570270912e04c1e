import { LRUCache } from 'lru-cache';
import type { Variables } from '../../domain/settings/variables.ts';
import { keptFor } from '../../lib/cache-options.ts';
import { lazy } from '../../lib/concurrency.ts';
import { UsageError } from '../../lib/errors.ts';
import { isObject, tryParseJson } from '../../lib/json.ts';
import { MINUTE, SECOND } from '../../lib/time.ts';
import type { Clock } from '../../ports/clock.ts';
import type { Log } from '../../ports/log.ts';
import { awsClientOptions } from './client-options.ts';

/** Secrets Manager, read on first use and then once a minute, so that a new value needs no deploy. */

export interface SecretsContext {
  clock: Clock;
  log: Log;
}

const FRESH_FOR = MINUTE;

const loadSdk = lazy(async () => {
  const { SecretsManagerClient, GetSecretValueCommand } = await import('@aws-sdk/client-secrets-manager');
  return { client: new SecretsManagerClient(awsClientOptions(3 * SECOND)), GetSecretValueCommand };
});

async function fetchSecret(SecretId: string): Promise<string | undefined> {
  const { client, GetSecretValueCommand } = await loadSdk();
  try {
    return (await client.send(new GetSecretValueCommand({ SecretId }))).SecretString;
  } catch (error) {
    // The stack makes some secrets with no value, and those read as missing.
    if (error instanceof Error && error.name === 'ResourceNotFoundException') return undefined;
    throw error;
  }
}

/** Resolves with undefined while the secret has no value. A failed refresh keeps the value before it. */
export function secretText(id: string, { clock, log }: SecretsContext): () => Promise<string | undefined> {
  const cache = new LRUCache<string, { text: string | undefined }>({
    ...keptFor(FRESH_FOR, clock.now),
    max: 1,
    async fetchMethod(_, last) {
      try {
        return { text: await fetchSecret(id) };
      } catch (error) {
        if (!last) throw error;
        log.warn('cannot refresh a secret; its last value stays in use', { secret: id }, error);
        return last;
      }
    },
  });
  return async () => (await cache.forceFetch(id)).text;
}

/** A JSON object of names and values. A function that is given no secret has no variables. */
export function secretVariables(id: string | undefined, context: SecretsContext): () => Promise<Variables> {
  if (!id) return async () => ({});
  const read = secretText(id, context);
  return async () => parseVariables((await read()) ?? '{}', id);
}

function parseVariables(text: string, id: string): Variables {
  const value = tryParseJson(text);
  if (isObject(value) && Object.values(value).every((each) => typeof each === 'string'))
    return value as Variables;
  throw new UsageError(`the secret ${id} must be a JSON object of strings, such as {"NAME": "value"}`);
}
