import type { PoolSizing } from '../../shared/contract.ts';
import { formatDuration, SECOND } from '../../shared/lib/time.ts';
import { clientFor } from '../client.ts';
import { CliCommand } from '../command.ts';
import type { ClientFlags } from '../flags.ts';
import { clientFlags } from '../flags.ts';
import type { Columns } from '../output/table.ts';
import { tableOf } from '../output/table.ts';
import { printError, show } from '../output/terminal.ts';

const wait =
  (which: 'median' | 'p95' | 'longest') =>
  ({ waitSeconds }: PoolSizing) =>
    waitSeconds && formatDuration(waitSeconds[which] * SECOND);

const COLUMNS: Columns<PoolSizing> = {
  POOL: (row) => row.pool,
  PEAK: (row) => row.peak,
  'PODS FOR IT': (row) => row.peakPods,
  STARTED: (row) => row.started,
  WAITED: (row) => row.waited,
  UNSERVED: (row) => row.unserved,
  'MEDIAN WAIT': wait('median'),
  P95: wait('p95'),
  LONGEST: wait('longest'),
  'PEAK AT': (row) => row.peakAt?.replace(/\.\d+Z$/, 'Z'),
};

export const sizeCommand = new CliCommand(
  'size',
  "give each pool's peak demand, and how long its work waited",
)
  .examples('podvigil size', 'podvigil size --pool builders --since 24h')
  .with(clientFlags)
  .option('--since <when>', 'a duration or a time', '7d')
  .option('--pool <pool>', 'only this pool')
  .option('-n, --namespace <namespace>', 'only the demand in this namespace')
  .action(async (flags: ClientFlags & { since: string; pool?: string; namespace?: string }) => {
    const sizing = await clientFor(flags).sizing(flags);
    show(flags, sizing, () => tableOf(sizing.pools, COLUMNS), 'There is no pool that you may see.');
    if (sizing.truncated) printError(`the period begins at ${sizing.since}; no older totals are read`);
  });
