import { hash } from 'node:crypto';

/** A short, stable fingerprint, safe in ids, keys and URLs. */
export const digest = (...parts: unknown[]): string => digestOfJson(JSON.stringify(parts));

export const digestOfJson = (json: string): string => hash('sha256', json, 'hex').slice(0, 20);
