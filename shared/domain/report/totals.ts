import type { ReportKey, ReportRow } from '../../contract.ts';
import { compareText } from '../../lib/text.ts';
import { SECOND } from '../../lib/time.ts';
import type { Death, Finish } from './ending.ts';

/** Adds deaths up. The totals of each finished hour are stored, so a report reads hours and not deaths. */

/** An array, since an hour may have thousands. The namespace and the pool let a report be narrowed. */
export type Total = [
  namespace: string,
  pool: string,
  key: string | null,
  deaths: number,
  retryable: number,
  podSeconds: number,
  cpuSeconds: number,
  gpuSeconds: number,
  platformSeconds: number,
  finished: number,
  reruns: number,
  /** Absent by node, where it would multiply the rows, and in hours that an earlier format added up. */
  team?: string | null,
];

export interface HourRecord {
  /** Set from the first change of its deaths until its totals have been worked out again. */
  dueAt?: number;
  expiresAt: number;
}

export interface TotalsRecord {
  totals: Total[];
  expiresAt: number;
}

/** It keeps an hour's totals well under the table's size limit. */
const MAX_KEY_BYTES = 200_000;

export function totalOf(death: Death | Finish, by: ReportKey): Total {
  const team: [(string | null)?] = by === 'node' ? [] : [death.team];
  if (!('uid' in death))
    return [death.namespace, death.pool, death[by], 0, 0, 0, 0, 0, 0, death.jobs ?? 1, 0, ...team];
  const { namespace, pool, retryable, ms, cpu, gpu } = death;
  const seconds = (rate: number) => Math.round((ms * rate) / SECOND);
  return [
    namespace,
    pool,
    death[by],
    1,
    Number(retryable),
    seconds(1),
    seconds(cpu),
    seconds(gpu),
    seconds(Number(retryable)),
    1,
    death.rerun ? 1 : 0,
    ...team,
  ];
}

/** Adds `total` to the sum under `id`. */
export function addTotal<Id>(sums: Map<Id, Total>, id: Id, total: Total): void {
  const sum = sums.get(id);
  if (!sum) sums.set(id, [...total]);
  else for (const part of [3, 4, 5, 6, 7, 8, 9, 10] as const) sum[part] += total[part];
}

const byHours = (a: Total, b: Total) => b[5] - a[5] || b[3] - a[3] || compareText(a[2] ?? '', b[2] ?? '');

const OTHERS = '(others)';

/** Where an hour has too many keys, the smallest are added up under one. */
export function totalsOf(deaths: Iterable<Death | Finish>, by: ReportKey): Total[] {
  const idOf = (total: Total) => JSON.stringify([...total.slice(0, 3), total[11]]);
  const all = new Map<string, Total>();
  for (const death of deaths) {
    const total = totalOf(death, by);
    addTotal(all, idOf(total), total);
  }
  const kept = new Map<string, Total>();
  let room = MAX_KEY_BYTES;
  for (const total of [...all.values()].sort(byHours)) {
    room -= JSON.stringify(total).length;
    if (room < 0) total[2] = OTHERS;
    addTotal(kept, idOf(total), total);
  }
  return [...kept.values()];
}

const hours = (seconds: number) => Math.round((seconds / 3600) * 10_000) / 10_000;

export const rowsOf = (sums: Iterable<Total>): ReportRow[] =>
  [...sums].sort(byHours).map(([, , key, deaths, retryable, pod, cpu, gpu, platform, finished, reruns]) => ({
    key,
    finished,
    deaths,
    retryable,
    reruns,
    podHours: hours(pod),
    cpuHours: hours(cpu),
    gpuHours: hours(gpu),
    platformHours: hours(platform),
  }));
