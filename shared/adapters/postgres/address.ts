import type { Variables } from '../../domain/settings/variables.ts';
import { UsageError } from '../../lib/errors.ts';

export interface Address {
  /** It may hold a password, so it goes to the driver and nowhere else. */
  url: string;
  /** What to connect to if the server turns out to have no TLS, where the URL allows that. */
  urlWithoutTls?: string;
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
  return { ...urlsOf(parts, env), place: parts.host + parts.pathname };
}

/** Gives `sslmode` the meaning that it has for psql. Left alone, the driver verifies the server in every mode. */
function urlsOf(url: URL, env: Variables): Pick<Address, 'url' | 'urlWithoutTls'> {
  const settings = url.searchParams;
  const inMode = (sslmode: string) => {
    settings.set('sslmode', sslmode);
    settings.set('uselibpqcompat', 'true');
    return url.href;
  };
  if (settings.get('sslrootcert') === 'system') {
    settings.delete('sslrootcert');
    return { url: inMode('verify-full') };
  }
  const mode = settings.get('sslmode') ?? env.PGSSLMODE;
  if (mode === 'prefer' || mode === 'allow')
    return { url: inMode('require'), urlWithoutTls: inMode('disable') };
  if (mode === 'require') return { url: inMode(mode) };
  // A public authority signs for anyone, so without one of its own the server's name is checked too.
  if (mode === 'verify-ca') return { url: inMode(settings.has('sslrootcert') ? mode : 'verify-full') };
  return { url: url.href };
}
