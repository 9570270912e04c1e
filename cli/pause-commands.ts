import type { Command } from 'commander';
import type { Brake } from '../client/index.ts';
import { type ClientFlags, clientCommand, clientFor, show } from './flags.ts';

/** Adds the pair `reap pause` and `reap resume`, or `alerts silence` and `alerts unsilence`. */
export function addPauseCommands(
  parent: Command,
  path: string,
  [on, off]: [string, string],
  subject: string,
  state: string,
): void {
  const apply = (method: 'PUT' | 'DELETE') => async (_: unknown, command: Command) => {
    const flags = command.optsWithGlobals<ClientFlags & { pool?: string; for?: string }>();
    const duration = flags.for ?? (method === 'PUT' && on === 'silence' ? '1h' : undefined);
    const response = await clientFor(flags).request<{ brakes: Brake[] }>(method, path, {
      input: { pool: flags.pool, for: duration },
    });
    const lines = response.brakes.map(
      ({ pool, until }) =>
        `${subject} ${state} for ${pool ? `pool ${pool}` : 'every pool'} until ${until ?? `"podvigil ${parent.name()} ${off}"`}.`,
    );
    show(flags, response, () => lines.join('\n') || `${subject} not ${state}.`);
  };
  const prefix = `podvigil ${parent.name()}`;
  clientCommand(parent, on, `${on} at once, with no redeploy; it survives restarts`, [
    `${prefix} ${on} --for 2h`,
    `${prefix} ${on} --pool builders`,
  ])
    .option('--pool <pool>', 'only this pool')
    .option('--for <duration>', `how long (default: ${on === 'silence' ? '1h' : `until ${off}`})`)
    .action(apply('PUT'));
  clientCommand(parent, off, `end a ${on}`, [`${prefix} ${off}`])
    .option('--pool <pool>', `only this pool's own ${on}`)
    .action(apply('DELETE'));
}
