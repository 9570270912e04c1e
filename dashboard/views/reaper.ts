import type { PoolSummary, ReapAnswer, Verdict } from '../../shared/contract.ts';
import { oneLine } from '../../shared/lib/text.ts';
import { api } from '../api.ts';
import { type Content, h, type View } from '../dom.ts';
import { matches, narrowsPods, tileOf } from '../filters.ts';
import { DEFAULT_PERIOD } from '../route.ts';
import { brakeNotices } from './brakes.ts';
import {
  causeBadge,
  glyph,
  loaded,
  note,
  notice,
  panel,
  podLink,
  relativeTime,
  row,
  rows,
  tag,
} from './parts.ts';
import type { Scene } from './scene.ts';

/** The most pressing first. */
const DECISIONS = {
  due: tag('due', 'bad'),
  'would-reap': tag('would reap', 'warn'),
  reaped: tag('reaped', 'good'),
  keep: tag('keep'),
};
const rank = ({ decision }: ReapAnswer) => Object.keys(DECISIONS).indexOf(decision);

export const decision = ({ decision, dueAt }: ReapAnswer, now: number): Content => [
  dueAt && ['due ', relativeTime(dueAt, now), ' '],
  DECISIONS[decision],
];

function modes(pools: PoolSummary[]): string {
  const all = new Set(pools.map(({ reapMode }) => reapMode));
  return all.size === 1
    ? `mode: ${[...all].join()}`
    : pools.map(({ name, reapMode }) => `${name}: ${reapMode}`).join(' · ');
}

export function reaper(pools: PoolSummary[], { filters, status, now }: Scene): View {
  const { breaker, pauses } = status.reaper;
  const wanted = ({ pod }: { pod: Verdict }) => matches(tileOf(pod), filters);
  const list = (items: View[], cursor: string | null, otherwise: string) => [
    items.length > 0 ? rows(items) : note(narrowsPods(filters) ? 'None matches the filters.' : otherwise),
    cursor && note('There are more than are read here.'),
  ];
  return panel(
    'Reaper',
    modes(pools),
    breaker && notice('warn', 'The reaper has stopped itself.', oneLine(breaker)),
    brakeNotices('Reaping is paused', pauses, filters.pool),
    h('h3', {}, 'Plan'),
    loaded(api.reapPlan(filters), ({ plan, cursor }) => {
      const items = plan
        .filter(wanted)
        .sort((a, b) => rank(a.reap) - rank(b.reap))
        .map(({ pod, reap }) =>
          row(pod.uid, [glyph(pod.state), podLink(pod)], decision(reap, now), oneLine(reap.reason)),
        );
      return list(items, cursor, 'No dead pod is left to reap.');
    }),
    h('h3', {}, 'Reaped'),
    loaded(api.history(filters, 'reaped'), ({ entries, cursor }) => {
      const items = entries
        .filter(wanted)
        .map(({ at, pod }) =>
          row(pod.uid, [podLink(pod), pod.cause && causeBadge(pod.cause.kind)], relativeTime(at, now)),
        );
      return list(items, cursor, `Nothing was deleted in the last ${filters.since ?? DEFAULT_PERIOD}.`);
    }),
  );
}
