import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { ApiError } from './problem.ts';

/** A cursor may hold the key of a row that its caller may not see, so it is encrypted. It opens for one route only. */

const CIPHER = 'aes-256-gcm';
const IV_BYTES = 12;
const TAG_BYTES = 16;
/** The length of a name would show in the length of the cursor. */
const PADDED_TO = 128;

export function seal(text: string, key: string, path: string): string {
  const iv = randomBytes(IV_BYTES);
  const cipher = createCipheriv(CIPHER, Buffer.from(key, 'base64'), iv).setAAD(Buffer.from(path));
  const padded = text.padEnd(Math.ceil(text.length / PADDED_TO) * PADDED_TO);
  const body = Buffer.concat([cipher.update(padded), cipher.final()]);
  return Buffer.concat([iv, cipher.getAuthTag(), body]).toString('base64url');
}

export function unseal(sealed: string, key: string, path: string): string {
  const bytes = Buffer.from(sealed, 'base64url');
  try {
    const decipher = createDecipheriv(CIPHER, Buffer.from(key, 'base64'), bytes.subarray(0, IV_BYTES), {
      authTagLength: TAG_BYTES,
    });
    decipher.setAAD(Buffer.from(path)).setAuthTag(bytes.subarray(IV_BYTES, IV_BYTES + TAG_BYTES));
    return (
      decipher.update(bytes.subarray(IV_BYTES + TAG_BYTES), undefined, 'utf8') + decipher.final('utf8')
    ).trimEnd();
  } catch {
    throw new ApiError(
      'invalid-cursor',
      'cursor: expected a value taken from an earlier answer of this route.',
    );
  }
}
