import { createHmac, timingSafeEqual } from 'node:crypto';
import type { Variables } from '../../../shared/domain/settings/variables.ts';
import { MINUTE } from '../../../shared/lib/time.ts';

/** A pass opens a socket, and nothing else. It is signed with the operator's token, so the stack needs no other key. */

const LASTS = MINUTE;

function sign({ PODVIGIL_TOKEN: token }: Variables, expiresAt: number): string | undefined {
  const key = token?.trim();
  return key && `${expiresAt}.${createHmac('sha256', key).update(`socket ${expiresAt}`).digest('hex')}`;
}

export const newPass = (secrets: Variables, now: number): string | undefined =>
  sign(secrets, Math.round(now) + LASTS);

export function isValidPass(pass: string, secrets: Variables, now: number): boolean {
  const expiresAt = Number.parseInt(pass, 10);
  const [given, expected] = [Buffer.from(pass), Buffer.from(sign(secrets, expiresAt) ?? '')];
  return expiresAt > now && given.length === expected.length && timingSafeEqual(given, expected);
}
