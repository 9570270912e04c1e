/** Sits out a CI system's trouble. It is kept in the table, so that every replica and the status know of it. */

import type { CiSystem } from '../../shared/domain/settings/types.ts';
import { UsageError } from '../../shared/lib/errors.ts';
import { HOUR, MINUTE, SECOND } from '../../shared/lib/time.ts';
import type { Deps } from '../../shared/services/deps.ts';
import type { CiClient } from './systems/client.ts';
import { clientOf } from './systems/load.ts';
import { CiError } from './systems/send.ts';

/** Longer than the slowest tries lie apart. */
const TROUBLE_HOLDS_FOR = 15 * MINUTE;

/** Those who waited do not all come back in one instant. */
const spread = (until: number, now: number) =>
  until + Math.round(Math.random() * Math.min(10 * SECOND, (until - now) / 2));

async function noteTrouble(deps: Deps, { name }: CiSystem, error: CiError): Promise<number> {
  const now = deps.clock.now();
  let retryAt = now;
  await deps.store.ciTrouble.update(name, (record) => {
    const { since = now, heldUntil = 0 } = record?.trouble ?? {};
    const backOff = Math.min(error.isRefusal ? 5 * MINUTE : MINUTE, (now - since) / 2);
    retryAt = now + Math.round(Math.max(2 * SECOND, Math.min(HOUR, error.retryAfterMs ?? backOff)));
    if (!record?.trouble) deps.log.warn('a CI system is in trouble', { system: name, answer: error.message });
    // One project's refusal holds up no other's work.
    const trouble = {
      since,
      answer: error.message,
      heldUntil: Math.max(heldUntil, error.isRefusal ? 0 : retryAt),
    };
    return { trouble, expiresAt: Math.max(retryAt, heldUntil) + TROUBLE_HOLDS_FOR };
  });
  deps.metrics.count('ci_failures_total', { system: name });
  return spread(retryAt, now);
}

/** Runs `work` unless the system is to be left alone. Returns when to come back: by its word, or after the trouble. */
export async function visit(
  deps: Deps,
  system: CiSystem,
  work: (client: CiClient) => Promise<number | undefined>,
): Promise<number | undefined> {
  const { store, clock } = deps;
  const { trouble } = (await store.ciTrouble.get(system.name)) ?? {};
  if (trouble && trouble.heldUntil > clock.now()) return spread(trouble.heldUntil, clock.now());
  try {
    const next = await work(await clientOf(system, await deps.secrets()));
    if (trouble)
      await store.ciTrouble.update(system.name, (record) =>
        record?.trouble?.heldUntil === trouble.heldUntil ? { expiresAt: record.expiresAt } : undefined,
      );
    return next;
  } catch (error) {
    if (error instanceof CiError) return noteTrouble(deps, system, error);
    if (error instanceof UsageError) return noteTrouble(deps, system, new CiError(error.message));
    throw error;
  }
}
