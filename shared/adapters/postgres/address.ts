import type { Variables } from '../../domain/settings/variables.ts';
import { UsageError } from '../../lib/errors.ts';

export interface Address {
  /** It may hold a password, so it goes to the driver and nowhere else. */
  url: string;
  /** The host and the database, for messages. */
  place: string;
}

const EXAMPLE = 'postgres://USER:PASSWORD@HOST:5432/DATABASE';

export function addressFrom(env: Variables): Address {
  const url = env.PODVIGIL_DATABASE_URL?.trim();
  if (!url) throw new UsageError(`the postgres backend needs PODVIGIL_DATABASE_URL, such as ${EXAMPLE}`);
  const parts = /^postgres(ql)?:\/\//.test(url) && URL.canParse(url) ? new URL(url) : undefined;
  // A bare / ? or # ends a password early, and its pieces would be quoted in errors as a port or a database.
  if (!parts || parts.hash || /^[^=]*@/.test(parts.pathname + parts.search))
    throw new UsageError(
      `PODVIGIL_DATABASE_URL must read like ${EXAMPLE}, with any special character of the password percent-encoded`,
    );
  return { url, place: parts.host + parts.pathname };
}
