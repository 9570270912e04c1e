import type { ReportRow } from '../../contract.ts';
import { digest } from '../../lib/digest.ts';
import { plural, truncate } from '../../lib/text.ts';
import { DAY, HOUR, iso } from '../../lib/time.ts';
import type { Alert } from '../records/message.ts';
import { alone } from '../records/message.ts';
import type { Config, SinkConfig } from '../settings/types.ts';

/** The report that a sink gets each Monday, on the week before. */

export const WEEK = 7 * DAY;
/** 1970 began on a Thursday. */
const FIRST_MONDAY = 4 * DAY;
export interface WeeklyRecord {
  /** The end of the last week that was reported on, or passed over. */
  lastWeek?: number;
  dueAt?: number;
}

const TEAMS_NAMED = 5;
const MAX_ROWS = 100;

/** The end of the latest week whose report has fallen due, which it does at 08:00 UTC on the Monday after. */
export const weekToReport = (now: number): number => nextReportAt(now) - WEEK - 8 * HOUR;

/** The next Monday's 08:00 UTC. */
export const nextReportAt = (now: number): number => now + WEEK - ((now - FIRST_MONDAY - 8 * HOUR) % WEEK);

const figure = (hours: number) => String(Number(hours.toPrecision(3)));

export function weeklyAlert(
  { cluster, publicUrl }: Config,
  sink: SinkConfig,
  { since, end }: { since: number; end: number },
  rows: ReportRow[],
  now: number,
): Alert {
  const sum = (part: Exclude<keyof ReportRow, 'key'>) => rows.reduce((total, row) => total + row[part], 0);
  const worst = rows
    .filter(({ deaths }) => deaths > 0)
    .slice(0, TEAMS_NAMED)
    .map(
      ({ key, deaths, podHours }) =>
        `${truncate(key ?? 'no team', 60)} ${figure(podHours)} h in ${plural(deaths, 'death')}`,
    );
  const isWhole = since === end - WEEK;
  const week = isWhole
    ? `In the week from ${iso(since).slice(0, 10)}`
    : `In what is still kept of the week, from ${iso(since)}`;
  const id = `report_${digest(sink.name, end)}`;
  return {
    id,
    thread: alone(id),
    type: 'dev.podvigil.report',
    time: iso(now),
    cluster,
    pool: null,
    report: {
      since: iso(since),
      truncated: !isWhole || rows.length > MAX_ROWS || undefined,
      by: 'team',
      rows: rows.slice(0, MAX_ROWS),
    },
    cause: null,
    summary:
      worst.length === 0
        ? `${week} no pod died.`
        : `${week}, ${plural(sum('deaths'), 'death')} interrupted up to ${figure(sum('podHours'))} pod hours (${figure(sum('cpuHours'))} CPU, ${figure(sum('gpuHours'))} GPU). The platform's share was ${figure(sum('platformHours'))} h, and it cost ${sum('retryable')} of ${plural(sum('finished'), 'finished job')}. Most hit: ${worst.join('; ')}.`,
    action: null,
    hint: 'The hours are an upper bound, since checkpoints cannot be seen. For more: podvigil report',
    count: 0,
    pods: [],
    link: publicUrl,
  };
}
