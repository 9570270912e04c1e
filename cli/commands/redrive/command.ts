import type { QueueName } from '../../../shared/ports/queue.ts';
import { QUEUE_NAMES } from '../../../shared/ports/queue.ts';
import { CliCommand } from '../../command.ts';
import type { ClientFlags } from '../../flags.ts';
import { outputFlag } from '../../flags.ts';
import { tableOf } from '../../output/table.ts';
import { show } from '../../output/terminal.ts';

export const redriveCommand = new CliCommand(
  'redrive',
  "send an AWS stack's dead letters back to their queues",
)
  .examples('podvigil redrive --stack podvigil-prod')
  .with(outputFlag)
  .requiredOption('--stack <name>', 'the CloudFormation stack')
  .choice('--queue <queue>', 'only this queue', QUEUE_NAMES)
  .action(async (flags: ClientFlags & { stack: string; queue?: QueueName }) => {
    const queues = await (await import('./dead-letters.ts')).redrive(flags);
    show(flags, { queues }, () =>
      tableOf(queues, { QUEUE: ({ queue }) => queue, MOVED: ({ moved }) => moved }),
    );
  });
