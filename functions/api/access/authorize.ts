import type { Pool } from '../../../shared/domain/settings/types.ts';
import { forEachLimited } from '../../../shared/lib/concurrency.ts';
import type { Reach } from '../http/inputs.ts';
import { podInPath } from '../http/inputs.ts';
import { ApiError } from '../http/problem.ts';
import type { Api } from '../pools/caches.ts';
import type { Action, Caller } from './caller.ts';
import { CLIENT } from './caller.ts';

/**
 * Decides, for every route in one place, what a request may reach. A route that lists or picks gets the namespaces
 * with its input, and `isWithin` and `suits` hold every query to them.
 */

/** `token` is any caller; the route's own parameter, such as a lease's id, is then the right. */
export type Need = 'anyone' | 'token' | 'read' | 'use' | 'operate';

export const EVERYWHERE: Reach = { namespaces: undefined };

const WHAT_IT_TAKES: Record<Action, string> = {
  read: 'get on pods',
  'read-logs': 'get on pods/log',
  use: 'use on pools.podvigil.dev',
  operate: 'operate on pools.podvigil.dev',
};

export function forbidden(caller: Caller, action: Action, where: string): ApiError {
  return new ApiError(
    'forbidden',
    caller === CLIENT
      ? "The client token may pick, wait, lease and read verdicts. This needs the operator's token."
      : `${caller.name} needs ${WHAT_IT_TAKES[action]} ${where}.`,
  );
}

/** The namespaces of these pools in which the caller may act. A named one spares asking about the others. */
export async function reachOf(
  api: Api,
  caller: Caller,
  action: 'read' | 'use',
  pools: Pool[],
  named?: string,
): Promise<Reach> {
  const pool = action === 'use' ? pools[0]?.name : undefined;
  if (await caller.may(action, { pool })) return EVERYWHERE;
  const inUse =
    !named && pools.some(({ namespaces }) => namespaces === '*') ? await api.namespacesInUse.read() : [];
  const candidates = named
    ? [named]
    : [
        ...pools.flatMap(({ namespaces }) => (namespaces === '*' ? (caller.namespace ?? []) : namespaces)),
        ...inUse.values(),
      ];
  const namespaces: string[] = [];
  await forEachLimited([...new Set(candidates)], 16, async (namespace) => {
    if (await caller.may(action, { namespace, pool })) namespaces.push(namespace);
  });
  return { namespaces: namespaces.sort() };
}

interface Request {
  path: string;
  params: Record<string, string | undefined>;
  input: { namespace?: unknown; uid?: unknown };
}

/** Throws if the caller may not ask this. Otherwise returns what is to be laid over the request's input. */
export async function authorize(
  api: Api,
  caller: Caller,
  need: Need,
  { path, params, input }: Request,
): Promise<Reach & { uid?: string }> {
  if (need === 'anyone' || need === 'token') return EVERYWHERE;
  if (need === 'operate') {
    if (await caller.may('operate')) return EVERYWHERE;
    throw forbidden(caller, 'operate', 'across the cluster');
  }
  if (params.namespace !== undefined) {
    const { namespace, name } = podInPath(params);
    const { pod } = caller;
    if (await caller.may('read', { namespace })) return { namespaces: [namespace] };
    // A pod may ask about itself, though not about an earlier pod of its name.
    const isItself = path.startsWith('/v1/pods/') && namespace === caller.namespace && name === pod?.name;
    if (isItself && (input.uid ?? pod.uid) === pod.uid) return { namespaces: [namespace], uid: pod.uid };
    throw forbidden(caller, 'read', `in namespace ${namespace}`);
  }

  const named = typeof input.namespace === 'string' ? input.namespace : undefined;
  const reach = await reachOf(
    api,
    caller,
    need,
    api.config.pools.filter(({ name }) => name === (params.pool ?? name)),
    named,
  );
  if (need === 'use' && reach.namespaces?.length === 0)
    throw forbidden(
      caller,
      'use',
      `named ${params.pool}, in ${named ? `namespace ${named}` : 'a namespace of that pool'}`,
    );
  return reach;
}
