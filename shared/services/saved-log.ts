import type { Verdict } from '../contract.ts';
import { maskSecrets, patternsIn } from '../domain/secrets/mask.ts';
import { poolNamed } from '../domain/settings/pools.ts';
import type { Deps } from './deps.ts';

/** The saved end of a pod's log. A `redact` pattern may be newer than the log, so the patterns are applied again. */
export async function readSavedLog({ store, config }: Deps, pod: Verdict): Promise<string | undefined> {
  const text = (await store.logs.get(pod.uid))?.text;
  const pool = poolNamed(config, pod.pool);
  // The pool of a pod that has gone may have been renamed since.
  const patterns = pool ? (pool.redact ?? []) : patternsIn(config.pools, pod.namespace);
  return text && patterns.length > 0 ? maskSecrets(text, patterns) : text;
}
