import type { ServiceFlags } from '../../../server/settings.ts';
import { CliCommand } from '../../command.ts';
import type { ClientFlags } from '../../flags.ts';
import { clientFlags } from '../../flags.ts';
import { serviceFlags } from '../../service-flags.ts';

export const doctorCommand = new CliCommand(
  'doctor',
  'check the config, the cluster, the rights, the backend and the token',
)
  .examples(
    'podvigil doctor --config podvigil.yaml',
    'podvigil doctor -n ci -l app=runner',
    'podvigil doctor --stack podvigil-prod',
  )
  .with(serviceFlags, clientFlags)
  .option('--stack <name>', 'check this deployed AWS stack instead')
  .action(async ({ stack, ...flags }: ServiceFlags & ClientFlags & { stack?: string }) =>
    stack === undefined
      ? (await import('./doctor.ts')).doctor(flags)
      : (await import('./stack/doctor.ts')).doctorStack(stack, flags),
  );
