import type { HistoryEntry } from '../../shared/contract.ts';
import { jobTextOf } from '../../shared/domain/records/pod.ts';
import { podName } from '../../shared/lib/terminal.ts';
import { clientFor, fetchAll } from '../client.ts';
import { asNumber, CliCommand } from '../command.ts';
import type { ListFlags } from '../flags.ts';
import { clientFlags, listFlags, stateFlag } from '../flags.ts';
import type { Columns } from '../output/table.ts';
import { age, tableOf } from '../output/table.ts';
import { show } from '../output/terminal.ts';
import { stateCell } from '../output/verdict.ts';

const COLUMNS: Columns<Dated> = {
  AGE: ({ at }) => age(at),
  POOL: ({ pod }) => pod.pool,
  POD: ({ pod }) => podName(pod),
  STATE: ({ event, pod }) => (event === 'reaped' ? event : stateCell(pod.state)),
  CAUSE: ({ pod }) => pod.cause?.kind,
  JOB: ({ pod }) => jobTextOf(pod),
  SUMMARY: ({ pod }) => pod.summary,
};

type Dated = Pick<HistoryEntry, 'at' | 'pod'> & Partial<HistoryEntry>;

const listing = (command: CliCommand, path: string, field: string, columns: Columns<Dated>, empty: string) =>
  command
    .with(clientFlags, listFlags)
    .option('--since <when>', 'a duration such as 2h, or a time')
    .option('--limit <count>', 'how many entries (default: 100, or all with --since)', asNumber(1))
    .action(async ({ url, output, limit, ...filters }: ListFlags & { since?: string; limit?: number }) => {
      const max = limit ?? (filters.since ? Infinity : 100);
      const entries = await fetchAll<Dated>(clientFor({ url }), path, field, filters, max);
      show({ output }, { [field]: entries }, () => tableOf(entries, columns), empty);
    });

export const historyCommand = listing(
  new CliCommand('history', 'list what befell the pods, newest first')
    .examples('podvigil history --since 2h', 'podvigil history --cause oom-killed -o json')
    .with(stateFlag),
  '/v1/history',
  'entries',
  COLUMNS,
  'No history found.',
);

export const deathsCommand = listing(
  new CliCommand('deaths', 'list the work that died, once each, newest first').examples(
    'podvigil deaths --since 24h',
    'podvigil deaths --cause evicted,node-lost',
  ),
  '/v1/deaths',
  'deaths',
  {
    AGE: ({ at }) => age(at),
    TEAM: ({ pod }) => pod.team,
    JOB: ({ pod }) => jobTextOf(pod),
    POD: ({ pod }) => podName(pod),
    WORK: ({ pod }) => pod.work,
    CAUSE: ({ pod }) => pod.cause?.kind,
    FAULT: ({ pod }) => (pod.retryable ? 'platform' : undefined),
    SUMMARY: ({ pod }) => pod.summary,
  },
  'No deaths found.',
);
