import { CAUSE_KINDS } from '../../shared/contract.ts';
import { api, period } from '../api.ts';
import { Ago } from '../parts/ago.tsx';
import { CauseBadge, Tag } from '../parts/badges.tsx';
import { Count } from '../parts/figures.tsx';
import { Note } from '../parts/layout.tsx';
import { Listed } from '../parts/loaded.tsx';
import { PodRow } from '../parts/pod-row.tsx';
import { number, sum } from '../parts/text.ts';
import { TimeChart } from '../parts/time-chart.tsx';
import { type Filters, href } from '../route.ts';

/** It is left out while nothing has died, which the list says. */
export function DeathsChart({ filters }: { filters: Filters }) {
  const { buckets = [], truncated } = api.deathCounts(filters).data ?? {};
  const totals = CAUSE_KINDS.map((cause) => ({
    cause,
    total: sum(buckets.map(({ counts }) => counts[cause] ?? 0)),
  }))
    .filter(({ total }) => total > 0)
    .sort((a, b) => b.total - a.total);
  if (totals.length === 0) return null;
  const bars = buckets.map(({ at, counts }) => ({
    at: Date.parse(at),
    parts: totals.flatMap(({ cause }) => {
      const value = counts[cause];
      return value ? { value, cause, words: `${value} ${cause}` } : [];
    }),
  }));
  return (
    <>
      <TimeChart bars={bars} unit={1} format={number} description="Deaths over time, by cause" />
      <div class="legend">
        {totals.map(({ cause, total }) => (
          <Count
            key={cause}
            value={total}
            orMore={truncated}
            href={href('deaths', { ...filters, cause })}
            before={<CauseBadge kind={cause} />}
          />
        ))}
      </div>
      {truncated && <Note>There were more deaths than one answer reads, so the oldest bars are short.</Note>}
    </>
  );
}

export const DeathList = ({ filters, size }: { filters: Filters; size?: number }) => (
  <Listed feed={api.deaths(filters, size)} none={`None in the last ${period(filters.since)}.`}>
    {({ at, pod, rerun }) => (
      <PodRow
        key={`${pod.uid} ${at}`}
        pod={pod}
        trail={<Ago at={at} />}
        tags={rerun && <Tag tone="good">run again</Tag>}
      />
    )}
  </Listed>
);
