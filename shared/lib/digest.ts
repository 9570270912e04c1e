import { hash } from 'node:crypto';

/** A short, stable fingerprint, safe in ids, keys and URLs. */
export const digest = (...parts: unknown[]): string =>
  hash('sha256', JSON.stringify(parts), 'hex').slice(0, 20);
