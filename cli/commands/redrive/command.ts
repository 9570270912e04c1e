import { type Command, Option } from 'commander';
import { QUEUE_NAMES, type QueueName } from '../../../shared/ports/queue.ts';
import { type ClientFlags, show, subcommand, withOutput } from '../../flags.ts';
import { formatTable } from '../../output/table.ts';

export function addRedriveCommand(program: Command): void {
  withOutput(
    subcommand(program, 'redrive', "send an AWS stack's dead letters back to their queues", [
      'podvigil redrive --stack podvigil-prod',
    ]),
  )
    .requiredOption('--stack <name>', 'the CloudFormation stack')
    .addOption(new Option('--queue <queue>', 'only this queue').choices(QUEUE_NAMES))
    .action(async (flags: ClientFlags & { stack: string; queue?: QueueName }) => {
      const queues = await (await import('./dead-letters.ts')).redrive(flags);
      show(flags, { queues }, () =>
        formatTable(
          ['QUEUE', 'MOVED'],
          queues.map(({ queue, moved }) => [queue, moved]),
        ),
      );
    });
}
