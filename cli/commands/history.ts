import type { Command } from 'commander';
import type { HistoryEntry } from '../../client/index.ts';
import {
  asNumber,
  clientCommand,
  clientFor,
  fetchAll,
  filtersIn,
  type ListFlags,
  show,
  withListFilters,
} from '../flags.ts';
import { age, formatTable } from '../output/table.ts';
import { podName, stateCell } from '../output/verdict.ts';

export function addHistoryCommand(program: Command): void {
  withListFilters(
    clientCommand(program, 'history', 'list what befell the pods, newest first', [
      'podvigil history --since 2h',
      'podvigil history --cause oom-killed -o json',
    ]),
  )
    .option('--since <when>', 'a duration such as 2h, or a time')
    .option('--limit <count>', 'how many entries', asNumber(1), 100)
    .action(listHistory);
}

async function listHistory(flags: ListFlags & { since?: string; limit: number }): Promise<void> {
  const entries = await fetchAll<HistoryEntry>(
    clientFor(flags),
    '/v1/history',
    'entries',
    { ...filtersIn(flags), pool: flags.pool, since: flags.since },
    flags.limit,
  );
  const rows = entries.map(({ at, event, pod }) => [
    age(at),
    pod.pool,
    podName(pod),
    event === 'reaped' ? event : stateCell(pod.state),
    pod.cause?.kind,
    pod.summary,
  ]);
  show(
    flags,
    { entries },
    () => entries.length > 0 && formatTable(['AGE', 'POOL', 'POD', 'STATE', 'CAUSE', 'SUMMARY'], rows),
    'No history found.',
  );
}
