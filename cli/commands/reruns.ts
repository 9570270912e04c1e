import type { RerunEntry } from '../../shared/contract.ts';
import { UsageError } from '../../shared/lib/errors.ts';
import { podName } from '../../shared/lib/terminal.ts';
import { clientFor, fetchAll } from '../client.ts';
import { CliCommand } from '../command.ts';
import type { ClientFlags } from '../flags.ts';
import { clientFlags } from '../flags.ts';
import type { Columns } from '../output/table.ts';
import { age, tableOf } from '../output/table.ts';
import { show } from '../output/terminal.ts';
import { pauseCommands } from '../pause-commands.ts';

const COLUMNS: Columns<RerunEntry> = {
  AGE: ({ pod }) => age(pod.since),
  JOB: ({ pod }) => [pod.job?.project, pod.job?.name].filter(Boolean).join(' '),
  POD: ({ pod }) => podName(pod),
  CAUSE: ({ pod }) => pod.cause?.kind,
  DECISION: ({ decision }) => decision,
  REASON: ({ reason, url }) => (url ? `${reason} ${url}` : reason),
};

export const rerunsCommand = new CliCommand(
  'reruns',
  'see which CI jobs are run again and why, or pause that',
)
  .examples('podvigil reruns --since 2h', 'podvigil reruns pause --for 2h')
  .with(clientFlags, pauseCommands('/v1/reruns/pause', ['pause', 'resume'], 'Re-runs are', 'paused'))
  .option('--since <when>', 'a duration such as 2h, or a time', '24h')
  .option('--pool <pool>', 'only this pool')
  .allowExcessArguments()
  .action(async (flags: ClientFlags & { pool?: string; since: string }, { args }: CliCommand) => {
    if (args.length > 0) throw new UsageError('reruns takes pause, resume, or no argument.');
    const { pool, since } = flags;
    const reruns = await fetchAll<RerunEntry>(clientFor(flags), '/v1/reruns', 'reruns', { pool, since });
    show(
      flags,
      { reruns },
      () => tableOf(reruns, COLUMNS),
      'No job of a configured CI system has died in that time.',
    );
  });
