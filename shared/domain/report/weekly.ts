import type { ReportRow } from '../../contract.ts';
import { digest } from '../../lib/digest.ts';
import { plural, truncate } from '../../lib/text.ts';
import { DAY, HOUR, iso } from '../../lib/time.ts';
import type { Alert } from '../alerts/alert.ts';
import type { Config, SinkConfig } from '../settings/types.ts';

/** The report that a sink gets each Monday, on the week before. */

export const WEEK = 7 * DAY;
/** 1970 began on a Thursday. */
const FIRST_MONDAY = 4 * DAY;
const TEAMS_NAMED = 5;
const MAX_ROWS = 100;

/** The end of the week to report on, from 08:00 UTC on a Monday until that day is over. */
export function weekToReport(now: number): number | undefined {
  const sinceMonday = (now - FIRST_MONDAY) % WEEK;
  return sinceMonday >= 8 * HOUR && sinceMonday < DAY ? now - sinceMonday : undefined;
}

const figure = (hours: number) => String(Number(hours.toPrecision(3)));

export function weeklyAlert(
  { cluster, publicUrl }: Config,
  sink: SinkConfig,
  end: number,
  rows: ReportRow[],
  now: number,
): Alert {
  const sum = (part: Exclude<keyof ReportRow, 'key'>) => rows.reduce((total, row) => total + row[part], 0);
  const worst = rows
    .slice(0, TEAMS_NAMED)
    .map(
      ({ key, deaths, podHours }) =>
        `${truncate(key ?? 'no team', 60)} ${figure(podHours)} h in ${plural(deaths, 'death')}`,
    );
  const week = `In the week from ${iso(end - WEEK).slice(0, 10)}`;
  return {
    id: `report_${digest(sink.name, end)}`,
    type: 'dev.podvigil.report',
    time: iso(now),
    cluster,
    pool: null,
    report: { since: iso(end - WEEK), by: 'team', rows: rows.slice(0, MAX_ROWS) },
    cause: null,
    summary:
      rows.length === 0
        ? `${week} no pod died.`
        : `${week}, ${plural(sum('deaths'), 'death')} interrupted up to ${figure(sum('podHours'))} pod hours (${figure(sum('cpuHours'))} CPU, ${figure(sum('gpuHours'))} GPU). The platform's share was ${figure(sum('platformHours'))} h. Most hit: ${worst.join('; ')}.`,
    action: null,
    hint: 'The hours are an upper bound, since checkpoints cannot be seen. For more: podvigil report',
    count: 0,
    pods: [],
    link: publicUrl,
  };
}
