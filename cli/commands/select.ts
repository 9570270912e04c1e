import type { Command } from 'commander';
import type { SelectOptions } from '../../client/index.ts';
import { type ClientFlags, clientCommand, clientFor, show, withPickFlags } from '../flags.ts';
import { printError } from '../output/terminal.ts';

export function addSelectCommand(program: Command): void {
  withPickFlags(
    clientCommand(program, 'select', 'print the name of a pod that is not dying', [
      'podvigil select --pool builders --key my-project',
      'podvigil select --pool builders --strategy least-loaded --wait 1m',
    ]),
  ).action(async (flags: ClientFlags & SelectOptions & { pool: string }) => {
    const selection = await clientFor(flags).select(flags.pool, flags);
    if (!selection.confirmed) printError('the cluster is out of reach, so this pick is unconfirmed');
    show(flags, selection, () => selection.pod.name);
  });
}
