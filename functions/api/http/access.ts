import { hash, timingSafeEqual } from 'node:crypto';
import type { Variables } from '../../../shared/domain/settings/variables.ts';
import { isLoopback } from '../../../shared/lib/loopback.ts';
import { ApiError } from './problem.ts';

/** Each may do all that the one before it may. */
const ROLES = ['anyone', 'client', 'operator'] as const;
export type Role = (typeof ROLES)[number];

/** With no token set: answer this machine only, or (on the open internet) nobody. */
export type WithoutToken = 'loopback' | 'refuse';

type Headers = Record<string, string | undefined>;

/** Hashing first makes the lengths equal, so neither the length nor a prefix shows in the timing. */
const isSame = (given: string, token: string | undefined) =>
  !!token && timingSafeEqual(hash('sha256', given, 'buffer'), hash('sha256', token, 'buffer'));

export function roleOf(headers: Headers, secrets: Variables, withoutToken: WithoutToken): Role {
  const operator = secrets.PODVIGIL_TOKEN?.trim();
  const client = secrets.PODVIGIL_CLIENT_TOKEN?.trim();
  if (!operator && withoutToken === 'refuse')
    throw new ApiError('unauthorized', 'This API answers nobody until PODVIGIL_TOKEN is set in its secret.');
  if (!operator && !client) {
    refuseForeigners(headers);
    return 'operator';
  }
  const given = headers.authorization?.match(/^Bearer +(.+)$/i)?.[1]?.trim() ?? '';
  const [isOperator, isClient] = [isSame(given, operator), isSame(given, client)];
  return isOperator ? 'operator' : isClient ? 'client' : 'anyone';
}

/** A web page can reach loopback through the user's browser, by DNS rebinding or a plain cross-site request. */
function refuseForeigners({ host = '', origin }: Headers): void {
  if (isLoopback(host.replace(/:\d+$/, '')) && (origin === undefined || origin === `http://${host}`)) return;
  throw new ApiError(
    'foreign-origin',
    'Without PODVIGIL_TOKEN this service answers only requests addressed to localhost, and none from other web pages.',
  );
}

export function requireRole(role: Role, needed: Role): void {
  if (ROLES.indexOf(role) >= ROLES.indexOf(needed)) return;
  if (role === 'anyone')
    throw new ApiError('unauthorized', 'Send a valid token as "Authorization: Bearer TOKEN".');
  throw new ApiError(
    'forbidden',
    "The client token may pick, wait, lease and read verdicts. This needs the operator's token.",
  );
}
