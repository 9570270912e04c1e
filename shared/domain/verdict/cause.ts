import type { Cause } from '../../contract.ts';

/** A cause in its public shape, in which a field with nothing to say is null. */
export function toCause(known: Pick<Cause, 'kind'> & Partial<Cause>): Cause {
  const { kind, by = null, reason = null, message = null, container = null, exitCode = null } = known;
  return { kind, by, reason, message, container, exitCode, ...(known.peer && { peer: known.peer }) };
}
