import type { Brake } from '../shared/contract.ts';
import { clientFor } from './client.ts';
import type { FlagGroup } from './command.ts';
import { CliCommand } from './command.ts';
import type { ClientFlags } from './flags.ts';
import { clientFlags } from './flags.ts';
import { show } from './output/terminal.ts';

/** Adds a pair such as `reap pause` and `reap resume`. */
export const pauseCommands =
  (path: string, [on, off]: [string, string], subject: string, state: string): FlagGroup =>
  (parent) => {
    const prefix = `podvigil ${parent.name()}`;
    const describe = ({ pool, until }: Brake) =>
      `${subject} ${state} for ${pool ? `pool ${pool}` : 'every pool'} until ${until ?? `"${prefix} ${off}"`}.`;
    const apply = (method: 'PUT' | 'DELETE') => async (_: unknown, command: CliCommand) => {
      const flags = command.optsWithGlobals<ClientFlags & { pool?: string; for?: string }>();
      const input = {
        pool: flags.pool,
        for: flags.for ?? (method === 'PUT' && on === 'silence' ? '1h' : undefined),
      };
      const { brakes } = await clientFor(flags).request<{ brakes: Brake[] }>(method, path, { input });
      show(flags, { brakes }, () => brakes.map(describe).join('\n') || `${subject} not ${state}.`);
    };
    const start = new CliCommand(on, `${on} at once, with no redeploy; it survives restarts`)
      .examples(`${prefix} ${on} --for 2h`, `${prefix} ${on} --pool builders`)
      .with(clientFlags)
      .option('--pool <pool>', 'only this pool')
      .option('--for <duration>', `how long (default: ${on === 'silence' ? '1h' : `until ${off}`})`)
      .action(apply('PUT'));
    const end = new CliCommand(off, `end a ${on}`)
      .examples(`${prefix} ${off}`)
      .with(clientFlags)
      .option('--pool <pool>', `only this pool's own ${on}`)
      .action(apply('DELETE'));
    return parent.addCommand(start).addCommand(end);
  };
