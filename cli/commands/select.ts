import type { SelectOptions } from '../../client/polling.ts';
import { clientFor, queueing } from '../client.ts';
import { CliCommand } from '../command.ts';
import type { ClientFlags } from '../flags.ts';
import { clientFlags, pickFlags } from '../flags.ts';
import { printError, show } from '../output/terminal.ts';

export const selectCommand = new CliCommand('select', 'print the name of a pod that is not dying')
  .examples(
    'podvigil select --pool builders --key my-project',
    'podvigil select --pool builders --strategy least-loaded --wait 1m',
  )
  .with(clientFlags, pickFlags)
  .action(async (flags: ClientFlags & SelectOptions & { pool: string }) => {
    const selection = await clientFor(flags).select(flags.pool, { ...flags, ...queueing(flags) });
    if (!selection.confirmed) printError('the cluster is out of reach, so this pick is unconfirmed');
    show(flags, selection, () => selection.pod.name);
  });
