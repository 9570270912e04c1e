import type { ListedLease } from '../../shared/contract.ts';
import { clientFor, poolNames } from '../client.ts';
import { CliCommand } from '../command.ts';
import type { ListFlags } from '../flags.ts';
import { clientFlags, podFilterFlags } from '../flags.ts';
import type { Columns } from '../output/table.ts';
import { age, tableOf } from '../output/table.ts';
import { printError, show } from '../output/terminal.ts';
import { podName } from '../output/verdict.ts';

interface Row extends Pick<ListedLease, 'holder'> {
  pool: string;
  status: string;
  since: string;
  pod?: string;
  key?: string | null;
}

const COLUMNS: Columns<Row> = {
  POOL: (row) => row.pool,
  STATUS: (row) => row.status,
  POD: (row) => row.pod,
  HOLDER: (row) => row.holder,
  KEY: (row) => row.key,
  AGE: (row) => age(row.since),
};

export const leasesCommand = new CliCommand('leases', 'list who holds a pod, and who waits for one')
  .examples('podvigil leases', 'podvigil leases --pool builders')
  .with(clientFlags, podFilterFlags)
  .option('--pool <pool>', 'only this pool')
  .action(async (flags: ListFlags) => {
    const client = clientFor(flags);
    const listings = await Promise.all(
      (await poolNames(client, flags.pool)).map(async (pool) => ({
        pool,
        ...(await client.leases(pool, flags)),
      })),
    );
    const leases = listings.flatMap(({ pool, leases }) => leases.map((lease) => ({ pool, ...lease })));
    const waiting = listings.flatMap(({ pool, waiting }) =>
      waiting.map((each, ahead) => ({ pool, position: ahead + 1, ...each })),
    );
    const rows = [
      ...leases.map((lease) => ({ ...lease, pod: podName(lease.pod), since: lease.grantedAt })),
      ...waiting.map((each) => ({ ...each, status: `waiting (${each.position})` })),
    ];
    show(
      flags,
      { leases, waiting },
      () => tableOf<Row>(rows, COLUMNS),
      'Nobody holds a pod or waits for one.',
    );
    for (const { pool, truncated } of listings)
      if (truncated) printError(`pool ${pool} has more than are shown`);
  });
