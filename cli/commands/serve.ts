import { CliCommand } from '../command.ts';
import type { ServeFlags } from '../service-flags.ts';
import { logLevelFlag, serviceFlags } from '../service-flags.ts';

export const serveCommand = new CliCommand('serve', 'run the service in one process')
  .examples(
    'podvigil serve -n ci -l app=runner',
    'podvigil serve --config podvigil.yaml --data /var/lib/podvigil',
  )
  .with(serviceFlags, logLevelFlag)
  .duration('--shutdown-delay <duration>', 'after SIGTERM, go on answering for this long, 10s at most')
  .option('--watch-config', 'reload the config when its file changes, as SIGHUP does')
  .action(async (flags: ServeFlags) => (await import('../../server/serve.ts')).serve(flags));
