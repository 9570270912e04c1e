import { pathTo } from '../../client/connection.ts';
import type { ListedLease } from '../../shared/contract.ts';
import { podName, printStatus } from '../../shared/lib/terminal.ts';
import { clientFor, poolNames } from '../client.ts';
import { CliCommand } from '../command.ts';
import type { ClientFlags, ListFlags } from '../flags.ts';
import { clientFlags, podFilterFlags, urlFlag } from '../flags.ts';
import type { Columns } from '../output/table.ts';
import { age, tableOf } from '../output/table.ts';
import { show } from '../output/terminal.ts';

interface Row extends Pick<ListedLease, 'id' | 'holder'> {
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
  ID: (row) => row.id,
};

const end = new CliCommand('end <ID>', "end anyone's lease; its holder finds it broken")
  .examples('podvigil leases end 12e4f118-c7fa-8ca7-8319-9f4ff7df2fa9_f3fd5fe338b9cf81d9ab')
  .with(urlFlag)
  .action(async (id: string, _: unknown, command: CliCommand) => {
    await clientFor(command.optsWithGlobals<ClientFlags>()).request('DELETE', pathTo('leases', id));
    printStatus('The lease has ended.');
  });

export const leasesCommand = new CliCommand('leases', 'list who holds a pod, and who waits for one')
  .examples('podvigil leases', 'podvigil leases --pool builders')
  .with(clientFlags, podFilterFlags)
  .option('--pool <pool>', 'only this pool')
  .addCommand(end)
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
  });
