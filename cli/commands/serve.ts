import type { DemoFlags } from '../../server/demo/demo.ts';
import type { ServeFlags } from '../../server/settings.ts';
import { asNumber, CliCommand } from '../command.ts';
import { printError } from '../output/terminal.ts';
import { addressFlags, logLevelFlag, serviceFlags } from '../service-flags.ts';

export const serveCommand = new CliCommand('serve', 'run the service in one process')
  .examples(
    'podvigil serve -n ci -l app=runner',
    'podvigil serve --config podvigil.yaml --data /var/lib/podvigil',
  )
  .with(serviceFlags, logLevelFlag)
  .duration('--shutdown-delay <duration>', 'after SIGTERM, go on answering for this long, 10s at most')
  .option('--watch-config', 'reload the config when its file changes, as SIGHUP does')
  .action(async (flags: ServeFlags) => (await import('../../server/serve.ts')).serve(flags));

export const startCommand = new CliCommand(
  'start',
  'what npm start runs: serve, or the demo if there is no cluster',
)
  .with(serviceFlags, logLevelFlag)
  .action(start);

/** It reads no config unless given one, so a first try can delete nothing. */
async function start(flags: ServeFlags): Promise<void> {
  const [{ serve }, { NoClusterError }] = await Promise.all([
    import('../../server/serve.ts'),
    import('../../shared/adapters/kubernetes/kubeconfig.ts'),
  ]);
  try {
    await serve(flags, flags.config ?? '');
  } catch (error) {
    if (!(error instanceof NoClusterError) || flags.kubeconfig) throw error;
    printError(`${error.message} There is no kubeconfig, so this is the demo.`);
    await (await import('../../server/demo/demo.ts')).demo([], { ...flags, speed: 1 });
  }
}

export const demoCommand = new CliCommand(
  'demo [RECORDING...]',
  'run the service on recordings, with no cluster',
)
  .examples('podvigil demo', 'podvigil demo incident.jsonl --speed 10')
  .with(addressFlags)
  .option('--speed <factor>', 'play this many times as fast', asNumber(1, 1000), 1)
  .option('--container <name>', 'the main container of the recorded pods')
  .action(async (files: string[], flags: DemoFlags) =>
    (await import('../../server/demo/demo.ts')).demo(files, flags),
  );
