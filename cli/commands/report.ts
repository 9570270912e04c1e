import type { Report, ReportKey, ReportRow } from '../../shared/contract.ts';
import { REPORT_KEYS } from '../../shared/contract.ts';
import { print, printStatus } from '../../shared/lib/terminal.ts';
import { clientFor } from '../client.ts';
import { CliCommand } from '../command.ts';
import { urlFlag } from '../flags.ts';
import type { Columns } from '../output/table.ts';
import { csvOf, tableOf } from '../output/table.ts';
import { printError, show } from '../output/terminal.ts';

interface Flags {
  url?: string;
  output?: 'text' | 'json' | 'csv';
  since: string;
  by: ReportKey;
  pool?: string;
  namespace?: string;
}

const FIELDS = [
  'deaths',
  'retryable',
  'podHours',
  'cpuHours',
  'gpuHours',
  'platformHours',
  'finished',
  'reruns',
] as const;

const tableColumns = (by: ReportKey): Columns<ReportRow> => ({
  [by.toUpperCase()]: (row) => row.key,
  FINISHED: (row) => row.finished,
  DEATHS: (row) => row.deaths,
  'BY PLATFORM': (row) => row.retryable,
  'LOST TO PLATFORM': (row) => `${((100 * row.retryable) / row.finished).toFixed(1)}%`,
  'RUN AGAIN': (row) => row.reruns,
  'POD HOURS': (row) => row.podHours.toFixed(2),
  'OF THOSE BY PLATFORM': (row) => row.platformHours.toFixed(2),
  'CPU HOURS': (row) => row.cpuHours.toFixed(2),
  'GPU HOURS': (row) => row.gpuHours.toFixed(2),
});

export const reportCommand = new CliCommand(
  'report',
  'add up deaths, and the hours of work that they interrupted',
)
  .examples(
    'podvigil report',
    'podvigil report --since 24h --by node',
    'podvigil report --by project -o csv > deaths.csv',
  )
  .with(urlFlag)
  .choice('-o, --output <format>', 'how to print', ['text', 'json', 'csv'])
  .option('--since <when>', 'a duration or a time', '7d')
  .choice('--by <key>', 'what each row stands for', REPORT_KEYS, 'team')
  .option('--pool <pool>', 'only this pool')
  .option('-n, --namespace <namespace>', 'only pods in this namespace')
  .action(async ({ url, output, ...input }: Flags) => {
    const report = await clientFor({ url }).request<Report>('GET', '/v1/report', { input });
    const { by, rows } = report;
    if (output === 'csv') {
      const numbers = FIELDS.map((name) => [name, (row: ReportRow) => row[name]]);
      print(csvOf<ReportRow>(rows, { key: (row) => row.key, ...Object.fromEntries(numbers) }));
    } else
      show(
        { output },
        report,
        () => tableOf(rows, tableColumns(by)),
        `No job has ended since ${report.since}.`,
      );
    if (report.truncated)
      printError(`the report begins at ${report.since}; historyFor sets how long deaths are kept`);
    if (output !== 'json' && rows.length > 0)
      printStatus(
        "The hours are an upper bound, since checkpoints cannot be seen. The platform's share is what another pod might have escaped.",
      );
  });
