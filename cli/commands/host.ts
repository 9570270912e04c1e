import { type Command, Option } from 'commander';
import { LOG_LEVELS, type LogLevel } from '../../shared/ports/log.ts';
import { asNumber, type ClientFlags, show, subcommand, withOutput, withUrl } from '../flags.ts';
import { formatTable } from '../output/table.ts';
import { printError } from '../output/terminal.ts';
import type { ServiceFlags } from '../server/settings.ts';
import type { DemoFlags } from './demo/demo.ts';

/** The commands that need the cluster or a backend. They load those on demand, so that the others start fast. */

type ServeFlags = ServiceFlags & { logLevel: LogLevel };

const withAddress = (command: Command) =>
  command
    .option('--host <host>', 'the address to listen on; any but loopback needs PODVIGIL_TOKEN', '127.0.0.1')
    .option('--port <port>', 'the port; 0 takes a free one', asNumber(0, 65535), 7070);

const withServiceFlags = (command: Command) =>
  withAddress(command)
    .option('--config <file>', 'the config (default: ./podvigil.yaml, if there is one)')
    .option(
      '--kubeconfig <file>',
      "the kubeconfig (default: $KUBECONFIG, ~/.kube/config, or the pod's service account)",
    )
    .option('--context <context>', "the kubeconfig's context")
    .option('-n, --namespace <namespace>', "with no config: the pool's namespace (default: the context's)")
    .option('-A, --all-namespaces', 'with no config: every namespace')
    .option('-l, --selector <selector>', "with no config: the pool's label selector")
    .addOption(
      new Option('--backend <backend>', 'where the table and the queues are')
        .choices(['embedded', 'aws'])
        .default('embedded'),
    )
    .option('--data <folder>', "the embedded backend's folder (default: under ~/.local/state/podvigil)");

const withLogLevel = (command: Command) =>
  command.addOption(new Option('--log-level <level>', 'how much to log').choices(LOG_LEVELS).default('info'));

const runDemo = async (files: string[], flags: DemoFlags) =>
  (await import('./demo/demo.ts')).demo(files, flags);

export function addHostCommands(program: Command): void {
  withLogLevel(
    withServiceFlags(
      subcommand(program, 'serve', 'run the service in one process', [
        'podvigil serve -n ci -l app=runner',
        'podvigil serve --config podvigil.yaml --data /var/lib/podvigil',
      ]),
    ),
  ).action(async (flags: ServeFlags) => (await import('../server/serve.ts')).serve(flags));

  withAddress(
    subcommand(program, 'demo [RECORDING...]', 'run the service on recordings, with no cluster', [
      'podvigil demo',
      'podvigil demo incident.jsonl --speed 10',
    ]),
  )
    .option('--speed <factor>', 'play this many times as fast', asNumber(1, 1000), 1)
    .option('--container <name>', 'the main container of the recorded pods')
    .action(runDemo);

  withLogLevel(
    withServiceFlags(
      program
        .command('start', { hidden: true })
        .description('what npm start runs: serve, or the demo if there is no cluster'),
    ),
  ).action(start);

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
  ).action(async (flags: ServiceFlags & ClientFlags) => (await import('./doctor/doctor.ts')).doctor(flags));

  withOutput(
    subcommand(program, 'redrive', "send an AWS stack's dead letters back to their queues", [
      'podvigil redrive --stack podvigil-prod',
    ]),
  )
    .requiredOption('--stack <name>', 'the CloudFormation stack')
    .addOption(new Option('--queue <queue>', 'only this queue').choices(['observations', 'reap', 'alerts']))
    .action(async (flags: ClientFlags & { stack: string; queue?: 'observations' | 'reap' | 'alerts' }) => {
      const queues = await (await import('./redrive/dead-letters.ts')).redrive(flags);
      show(flags, { queues }, () =>
        formatTable(
          ['QUEUE', 'MOVED'],
          queues.map(({ queue, moved }) => [queue, moved]),
        ),
      );
    });
}

/** It reads no config unless given one, so a first try can delete nothing. */
async function start(flags: ServeFlags): Promise<void> {
  const [{ serve }, { NoClusterError }] = await Promise.all([
    import('../server/serve.ts'),
    import('../../shared/adapters/kubernetes/kubeconfig.ts'),
  ]);
  try {
    await serve(flags, flags.config ?? '');
  } catch (error) {
    if (!(error instanceof NoClusterError) || flags.kubeconfig) throw error;
    printError(`${error.message} There is no kubeconfig, so this is the demo.`);
    await runDemo([], { ...flags, speed: 1 });
  }
}
