import { hash, timingSafeEqual } from 'node:crypto';
import { isLoopback } from '../../../shared/lib/urls.ts';
import type { Deps } from '../../../shared/services/deps.ts';
import { ApiError } from '../http/problem.ts';
import type { Caller } from './caller.ts';
import { CLIENT, LOCAL_USER, NOBODY, OPERATOR } from './caller.ts';
import { kubernetesCallers } from './kubernetes.ts';

/** With no token set: answer this machine only, or (on the open internet) nobody. */
export type WithoutToken = 'loopback' | 'refuse';

type Headers = Record<string, string | undefined>;

/** Hashing first makes the lengths equal, so neither the length nor a prefix shows in the timing. */
const isSame = (given: string, token: string | undefined) =>
  !!token && timingSafeEqual(hash('sha256', given, 'buffer'), hash('sha256', token, 'buffer'));

/** Returns the function that finds a request's caller, and throws if there is none. */
export function authenticator(deps: Deps, withoutToken: WithoutToken) {
  const fromKubernetes = kubernetesCallers(deps);
  return async (headers: Headers, isNeeded: boolean): Promise<Caller> => {
    const secrets = await deps.secrets();
    const operator = secrets.PODVIGIL_TOKEN?.trim();
    const client = secrets.PODVIGIL_CLIENT_TOKEN?.trim();
    const { audience } = deps.liveConfig.current;
    if (!operator && !audience && withoutToken === 'refuse')
      throw new ApiError(
        'unauthorized',
        'This API answers nobody until PODVIGIL_TOKEN is set in its secret.',
      );
    if (!operator && !client && !audience) {
      refuseForeigners(headers, isNeeded);
      return LOCAL_USER;
    }
    if (!isNeeded) return NOBODY;
    const given = headers.authorization?.match(/^Bearer +(.+)$/i)?.[1]?.trim() ?? '';
    const [isOperator, isClient] = [isSame(given, operator), isSame(given, client)];
    const caller = isOperator
      ? OPERATOR
      : isClient
        ? CLIENT
        : audience && given && (await fromKubernetes(given, audience));
    if (caller) return caller;
    const which = audience ? ` A Kubernetes token must be for the audience "${audience}".` : '';
    throw new ApiError('unauthorized', `Send a valid token as "Authorization: Bearer TOKEN".${which}`);
  };
}

/**
 * A web page can reach loopback through the user's browser, by DNS rebinding or a plain cross-site request. An image or
 * a link sends no Origin, and is known by Sec-Fetch-Site. A link may still lead to the dashboard's own page.
 */
function refuseForeigners(
  { host = '', origin, 'sec-fetch-site': site = 'none' }: Headers,
  isData: boolean,
): void {
  const isOwnPage =
    (origin ?? `http://${host}`) === `http://${host}` &&
    (!isData || site === 'none' || site === 'same-origin');
  if (isLoopback(host.replace(/:\d+$/, '')) && isOwnPage) return;
  throw new ApiError(
    'foreign-origin',
    'Without PODVIGIL_TOKEN this service answers only requests addressed to localhost, and none from other web pages.',
  );
}
