import type { WeeklyRecord } from '../../shared/domain/report/weekly.ts';
import { nextReportAt, WEEK, weeklyAlert, weekToReport } from '../../shared/domain/report/weekly.ts';
import { DAY } from '../../shared/lib/time.ts';
import { storeAlert } from '../../shared/services/deliveries.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { reportKeptFor } from '../../shared/services/hours.ts';
import { readReport } from '../../shared/services/report.ts';

/** A report's id is that of its sink and week, so it is stored once however often this runs. */
export async function sendWeeklyReports(
  deps: Deps,
  id: string,
  { lastWeek }: WeeklyRecord,
): Promise<number | undefined> {
  const { config, store, clock } = deps;
  const now = clock.now();
  const sinks = config.alerts.filter(({ report }) => report);
  const end = weekToReport(now);
  const since = Math.min(end, Math.max(end - WEEK, now - reportKeptFor(config)));
  // After that Monday it is sent only if it was missed, and not to a sink that is new.
  const isWanted = now < end + DAY || (lastWeek ?? end) < end;

  for (const sink of isWanted ? sinks : []) {
    const { namespaces, pools, teams } = sink;
    const includes = (namespace: string, pool: string) =>
      (namespaces?.includes(namespace) ?? true) && (pools?.includes(pool) ?? true);
    const all = await readReport(deps, { by: 'team', since, before: end, includes });
    const rows = all.filter(({ key }) => teams?.includes(key ?? '') ?? true);
    await storeAlert(deps, sink.name, weeklyAlert(config, sink, { since, end }, rows, now));
  }
  const reported = sinks.length > 0 ? end : undefined;
  if (reported !== lastWeek)
    await store.weeklyReport.update(id, (record) => ({ ...record, lastWeek: reported }));
  return reported && nextReportAt(now);
}
