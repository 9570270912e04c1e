import { hash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { growingTo, keptFor, ttlOf } from '../../../shared/lib/cache-options.ts';
import { digest } from '../../../shared/lib/digest.ts';
import { strings } from '../../../shared/lib/json.ts';
import { SECOND } from '../../../shared/lib/time.ts';
import type { Access, KubeUser } from '../../../shared/ports/cluster.ts';
import type { Deps } from '../../../shared/services/deps.ts';
import { ApiError } from '../http/problem.ts';
import type { Action, Caller } from './caller.ts';

/** Lets Kubernetes decide. Its answers are kept briefly, so that a steady caller costs it nothing. */

/** With the 25 s that a request may wait, a withdrawn right ends within a minute. */
const YES_LASTS = 30 * SECOND;
const NO_LASTS = 10 * SECOND;
const MAX_TOKEN_LENGTH = 16 * 1024;
/** Strangers with made-up tokens must not queue up work without end, or ahead of those who are known. */
const MAX_UNDER_WAY = { tokens: 256, rights: 4096 };

const POOLS = { group: 'podvigil.dev', resource: 'pools' };

const ACCESS: Record<Action, Access> = {
  read: { verb: 'get', resource: 'pods' },
  'read-logs': { verb: 'get', resource: 'pods', subresource: 'log' },
  use: { verb: 'use', ...POOLS },
  operate: { verb: 'operate', ...POOLS },
};

/** Callers that ask the same at the same time share one review. A failure is not kept. */
function reviewCache<T>({ clock, log }: Deps, max: number, maxUnderWay: number) {
  const inTurn = pLimit(16);
  const answers = new LRUCache<string, { answer: T }, () => Promise<T>>({
    ...growingTo(max),
    ...keptFor(YES_LASTS, clock.monotonic),
    async fetchMethod(_key, _last, { context: review, options }) {
      if (inTurn.activeCount + inTurn.pendingCount >= maxUnderWay)
        throw new ApiError('busy', 'Too many tokens and rights are being checked; try again.');
      const askedAt = clock.monotonic();
      const answer = await inTurn(review).catch((error) => {
        log.warn('cannot ask Kubernetes about a caller', {}, error);
        throw new ApiError(
          'cannot-authorize',
          "Kubernetes could not be asked what this token may do; the service's log says why.",
        );
      });
      // An answer is as old as its question.
      options.ttl = ttlOf(askedAt + (answer ? YES_LASTS : NO_LASTS) - clock.monotonic());
      return { answer };
    },
  });
  return async (key: string, review: () => Promise<T>): Promise<T> =>
    (await answers.forceFetch(key, { context: review })).answer;
}

export type KubernetesCallers = (token: string, audience: string) => Promise<Caller | undefined>;

export function kubernetesCallers(deps: Deps): KubernetesCallers {
  const tokens = reviewCache<Caller | undefined>(deps, 10_000, MAX_UNDER_WAY.tokens);
  const rights = reviewCache<boolean>(deps, 100_000, MAX_UNDER_WAY.rights);

  function callerOf(user: KubeUser): Caller {
    const identity = digest(user);
    const [name, uid] = ['name', 'uid'].map(
      (part) => strings(user.extra[`authentication.kubernetes.io/pod-${part}`])[0],
    );
    return {
      name: user.username,
      namespace: user.username.match(/^system:serviceaccount:([^:]+):/)?.[1],
      pod: name && uid ? { name, uid } : undefined,
      may: (action, { namespace, pool } = {}) =>
        rights(`${identity} ${action} ${namespace ?? ''} ${pool ?? ''}`, () =>
          deps.cluster.reviewAccess(user, { ...ACCESS[action], namespace, name: pool }),
        ),
    };
  }

  return async (token, audience) =>
    token.length > MAX_TOKEN_LENGTH
      ? undefined
      : tokens(hash('sha256', `${audience} ${token}`), async () => {
          const user = await deps.cluster.reviewToken(token, audience);
          return user && callerOf(user);
        });
}
