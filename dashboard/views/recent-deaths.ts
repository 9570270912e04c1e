import { api } from '../api.ts';
import type { View } from '../dom.ts';
import { DEFAULT_PERIOD } from '../route.ts';
import { listed } from './loaded.ts';
import { note, panel } from './parts.ts';
import { podRow } from './pod-row.ts';
import type { Scene } from './scene.ts';
import { relativeTime } from './time.ts';

export const recentDeaths = ({ filters, now }: Scene): View =>
  panel(
    'Recent deaths',
    `last ${filters.since ?? DEFAULT_PERIOD}`,
    listed(
      api.deaths(filters),
      ({ at, pod }) => podRow(pod, now, relativeTime(at, now)),
      note(
        filters.pool || filters.cause || filters.node ? 'No death matches the filters.' : 'Nothing has died.',
      ),
    ),
  );
