import { Option } from 'commander';
import { UsageError } from '../../../shared/lib/errors.ts';
import { DAY } from '../../../shared/lib/time.ts';
import { asNumber, CliCommand } from '../../command.ts';
import { pickFlags, urlFlag } from '../../flags.ts';
import type { RunFlags } from './run.ts';

export const runCommand = new CliCommand(
  'run <command...>',
  'lease a pod and run a command, which is ended if the pod dies',
)
  .examples(
    `podvigil run --pool builders --key my-project --retries 2 -- ./build.sh`,
    `podvigil run --pool workers -- sh -c 'curl "http://$POD_IP:$POD_PORT/job"'`,
  )
  .with(urlFlag, pickFlags)
  .passThroughOptions()
  .addOption(new Option('--pod <name>', 'lease this pod in place of a pick').conflicts(['key', 'strategy']))
  .option(
    '--retries <count>',
    'further attempts, on another pod, when the cause is retryable',
    asNumber(0, 100),
    0,
  )
  .option('--retry-lost', 'retry even if the first pod may still be running')
  .duration('--timeout <duration>', 'end the command after this long (default: never)')
  .duration('--linger <duration>', 'how long the command may go on after its pod has stopped in order', '10s')
  .duration('--kill-after <duration>', 'the time between SIGTERM and SIGKILL', '5s')
  .duration('--ttl <duration>', 'how long the lease outlives this process (default: 60s; 2m on Lambda)')
  .option('--fail-open', 'run with no pod if the service cannot be reached at the start')
  .action(async (argv: string[], flags: RunFlags) => {
    if ((flags.timeout ?? 0) > 24 * DAY)
      throw new UsageError('--timeout may be 24d at most; leave it out for no limit.');
    const { LeasedRun } = await import('./run.ts');
    process.exitCode = await new LeasedRun(argv, flags).finish();
  });
