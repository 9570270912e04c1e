import type { HistoryEntry } from '../../shared/contract.ts';
import { oneLine } from '../../shared/lib/text.ts';
import { api } from '../api.ts';
import type { View } from '../dom.ts';
import { matches, narrowsPods, tileOf } from '../filters.ts';
import { DEFAULT_PERIOD } from '../route.ts';
import { causeBadge, empty, glyph, loaded, note, panel, podLink, relativeTime, row, rows } from './parts.ts';
import type { Scene } from './scene.ts';

/** As the chart counts them: a stuck pod may yet recover. A filter brings out the others too. */
const isDeath = ({ pod }: HistoryEntry) => pod.state !== 'stuck' && pod.cause?.kind !== 'completed';

/** A pod fails and is then gone, but dies once. */
function newestOfEachPod(entries: HistoryEntry[]): HistoryEntry[] {
  const seen = new Set<string>();
  return entries.filter(({ pod }) => !seen.has(pod.uid) && seen.add(pod.uid));
}

export function recentDeaths({ filters, now }: Scene): View {
  const period = filters.since ?? DEFAULT_PERIOD;
  return panel(
    'Recent deaths',
    `last ${period}`,
    loaded(api.history(filters, 'state'), ({ entries, cursor }) => {
      const narrowed = narrowsPods(filters);
      const deaths = newestOfEachPod(
        entries.filter((entry) => (narrowed ? matches(tileOf(entry.pod), filters) : isDeath(entry))),
      );
      const items = deaths.map(({ at, pod }) =>
        row(
          pod.uid,
          [glyph(pod.state), podLink(pod), pod.cause && causeBadge(pod.cause.kind)],
          [`${pod.state} `, relativeTime(at, now)],
          oneLine(pod.summary),
        ),
      );
      return [
        items.length > 0
          ? rows(items)
          : empty(
              narrowed ? 'No death matches the filters' : 'Nothing has died',
              'A longer period looks further back.',
            ),
        cursor && note(`From the newest ${entries.length} changes; podvigil history has the rest.`),
      ];
    }),
  );
}
