import { STATES } from '../../shared/contract.ts';
import { api } from '../api.ts';
import type { View } from '../dom.ts';
import { PAGE_SIZE } from '../lists.ts';
import { DEFAULT_PERIOD, overviewHref } from '../route.ts';
import { listed } from './loaded.ts';
import { empty, link, panel } from './parts.ts';
import { podRow } from './pod-row.ts';
import type { Scene } from './scene.ts';

/** The pods that the filters let through, in one list for all pools. A search by name also finds gone ones. */
export function matches({ filters, now }: Scene): View {
  const { pool, cause, node, name, since = DEFAULT_PERIOD } = filters;
  const state = filters.state ?? (name && STATES.join());
  const hasGone = state?.includes('gone');
  const gone = `gone in the last ${since}`;
  return panel(
    'Matching pods',
    !hasGone ? 'that exist now' : filters.state ? gone : `that exist, then those ${gone}`,
    listed(
      api.pods({ pool, state, cause, node, search: name, since }, filters.state || name ? PAGE_SIZE : 8),
      (pod) => podRow(pod, now),
      empty(
        hasGone ? 'No pod matches' : 'No such pod exists now',
        hasGone && since !== '7d' && link(overviewHref({ ...filters, since: '7d' }), 'Look back over 7 days'),
      ),
    ),
  );
}
