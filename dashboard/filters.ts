import type { Tile, Verdict } from '../shared/contract.ts';
import type { Filters } from './route.ts';

/** Which pods the filters let through. The service has already narrowed them by pool. */

export const narrowsPods = ({ state, cause, name }: Filters): boolean => Boolean(state || cause || name);

export const tileOf = ({ namespace, name, uid, node, state, cause, risk }: Verdict): Tile => ({
  namespace,
  name,
  uid,
  node,
  state,
  cause: cause?.kind ?? null,
  atRisk: risk !== null,
});

export const matches = (pod: Tile, { state, cause, name }: Filters): boolean =>
  (!state || pod.state === state) &&
  (!cause || pod.cause === cause) &&
  (!name || `${pod.namespace}/${pod.name}`.toLowerCase().includes(name.trim().toLowerCase()));
