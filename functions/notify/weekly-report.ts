import { WEEK, weeklyAlert, weekToReport } from '../../shared/domain/report/weekly.ts';
import { storeAlert } from '../../shared/services/deliveries.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { readReport } from '../../shared/services/report.ts';

/** A report's id is that of its sink and week, so it is stored once however often this runs. */
export async function sendWeeklyReports(deps: Deps): Promise<void> {
  const { config, clock } = deps;
  const end = weekToReport(clock.now());
  if (end === undefined) return;
  for (const sink of config.alerts.filter(({ report }) => report)) {
    const { namespaces, pools, teams } = sink;
    const includes = (namespace: string, pool: string) =>
      (namespaces?.includes(namespace) ?? true) && (pools?.includes(pool) ?? true);
    const all = await readReport(deps, { by: 'team', since: end - WEEK, before: end, includes });
    const rows = all.filter(({ key }) => teams?.includes(key ?? '') ?? true);
    await storeAlert(deps, sink.name, weeklyAlert(config, sink, end, rows, clock.now()));
  }
}
