import { CliCommand } from '../command.ts';
import { printError } from '../output/terminal.ts';
import type { ServeFlags } from '../service-flags.ts';
import { logLevelFlag, serviceFlags } from '../service-flags.ts';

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
