import type { Command } from 'commander';
import { type ClientFlags, subcommand, withOutput, withUrl } from '../../flags.ts';
import type { ServiceFlags } from '../../server/settings.ts';
import { withServiceFlags } from '../../service-flags.ts';

export function addDoctorCommand(program: Command): void {
  withOutput(
    withUrl(
      withServiceFlags(
        subcommand(
          program,
          'doctor',
          'check the config, the cluster, the rights, the backend and the token',
          ['podvigil doctor --config podvigil.yaml', 'podvigil doctor -n ci -l app=runner'],
        ),
      ),
    ),
  ).action(async (flags: ServiceFlags & ClientFlags) => (await import('./doctor.ts')).doctor(flags));
}
