import type { HistoryEntry } from '../../shared/contract.ts';
import { podName } from '../../shared/lib/terminal.ts';
import { clientFor, fetchAll } from '../client.ts';
import { asNumber, CliCommand } from '../command.ts';
import type { ListFlags } from '../flags.ts';
import { clientFlags, listFlags } from '../flags.ts';
import type { Columns } from '../output/table.ts';
import { age, tableOf } from '../output/table.ts';
import { show } from '../output/terminal.ts';
import { stateCell } from '../output/verdict.ts';

const COLUMNS: Columns<HistoryEntry> = {
  AGE: ({ at }) => age(at),
  POOL: ({ pod }) => pod.pool,
  POD: ({ pod }) => podName(pod),
  STATE: ({ event, pod }) => (event === 'reaped' ? event : stateCell(pod.state)),
  CAUSE: ({ pod }) => pod.cause?.kind,
  SUMMARY: ({ pod }) => pod.summary,
};

export const historyCommand = new CliCommand('history', 'list what befell the pods, newest first')
  .examples('podvigil history --since 2h', 'podvigil history --cause oom-killed -o json')
  .with(clientFlags, listFlags)
  .option('--since <when>', 'a duration such as 2h, or a time')
  .option('--limit <count>', 'how many entries (default: 100, or all with --since)', asNumber(1))
  .action(async ({ url, output, limit, ...filters }: ListFlags & { since?: string; limit?: number }) => {
    const entries = await fetchAll<HistoryEntry>(
      clientFor({ url }),
      '/v1/history',
      'entries',
      filters,
      limit ?? (filters.since ? Infinity : 100),
    );
    show({ output }, { entries }, () => tableOf(entries, COLUMNS), 'No history found.');
  });
