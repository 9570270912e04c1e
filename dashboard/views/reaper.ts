import type { PoolSummary, ReapAnswer, ReapPlanEntry } from '../../shared/contract.ts';
import { api } from '../api.ts';
import type { Content, View } from '../dom.ts';
import { DEFAULT_PERIOD } from '../route.ts';
import { listed, listedIfAny } from './loaded.ts';
import { note, panel, tag } from './parts.ts';
import { podRow } from './pod-row.ts';
import type { Scene } from './scene.ts';
import { relativeTime } from './time.ts';

const DECISIONS = {
  due: tag('due', 'bad'),
  'would-reap': tag('would reap', 'warn'),
  reaped: tag('reaped', 'good'),
  keep: tag('keep'),
};

export const decision = ({ decision, dueAt }: ReapAnswer, now: number): Content => [
  dueAt && ['due ', relativeTime(dueAt, now), ' '],
  DECISIONS[decision],
];

function modes(pools: PoolSummary[]): string {
  const all = [...new Set(pools.map(({ reapMode }) => reapMode))];
  const count = (mode: string) => pools.filter(({ reapMode }) => reapMode === mode).length;
  return all.length === 1
    ? `mode: ${all.join()}`
    : `pools: ${all.map((mode) => `${count(mode)} ${mode}`).join(', ')}`;
}

/** What it deletes or would delete. The pods that it keeps are listed only on a pool's own page. */
export function reaper({ filters, pools, now }: Scene, { withKept = false } = {}): View {
  const toRow = ({ pod, reap }: ReapPlanEntry) => podRow(pod, now, decision(reap, now), reap.reason);
  return panel(
    'Reaper',
    modes(pools),
    listed(api.reapPlan(filters, 'due,would-reap'), toRow, note('No pod is due to be deleted.')),
    withKept && listedIfAny('Kept', api.reapPlan(filters, 'keep'), toRow),
    listedIfAny(`Reaped in the last ${filters.since ?? DEFAULT_PERIOD}`, api.reaped(filters), ({ at, pod }) =>
      podRow(pod, now, relativeTime(at, now), ''),
    ),
  );
}
