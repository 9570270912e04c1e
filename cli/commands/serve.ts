import type { Command } from 'commander';
import { subcommand } from '../flags.ts';
import { type ServeFlags, withLogLevel, withServiceFlags } from '../service-flags.ts';

export function addServeCommand(program: Command): void {
  withLogLevel(
    withServiceFlags(
      subcommand(program, 'serve', 'run the service in one process', [
        'podvigil serve -n ci -l app=runner',
        'podvigil serve --config podvigil.yaml --data /var/lib/podvigil',
      ]),
    ),
  ).action(async (flags: ServeFlags) => (await import('../server/serve.ts')).serve(flags));
}
