import type { State, Verdict } from '../../shared/contract.ts';
import { api } from '../api.ts';
import type { Content } from '../dom.ts';
import { isEmpty, listedIfAny } from './loaded.ts';
import { panel } from './parts.ts';
import { podRow } from './pod-row.ts';
import type { Scene } from './scene.ts';

export const TROUBLE: State[] = ['stuck', 'lost', 'failed'];
const SHOWN_OF_EACH = 3;

/** What is wrong now, and why. Each state has its own list, so that many failed pods cannot bury one that is stuck. */
export function trouble({ filters: { pool }, pools, now }: Scene): Content {
  const toRow = (pod: Verdict) => podRow(pod, now);
  const missing = api.pods({ pool, cause: 'not-created' }, SHOWN_OF_EACH);
  const lists = [
    missing.data && !isEmpty(missing) && listedIfAny('not created', missing, toRow),
    ...TROUBLE.map(
      (state) =>
        pools.some(({ counts }) => counts[state] > 0) &&
        listedIfAny(state, api.pods({ pool, state }, SHOWN_OF_EACH), toRow),
    ),
  ];
  return lists.some(Boolean) && panel('In trouble now', null, lists);
}
