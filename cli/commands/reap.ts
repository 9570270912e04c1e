import type { ReapPlanEntry } from '../../shared/contract.ts';
import { UsageError } from '../../shared/lib/errors.ts';
import { podName } from '../../shared/lib/terminal.ts';
import { clientFor, fetchAll } from '../client.ts';
import { CliCommand } from '../command.ts';
import type { ClientFlags } from '../flags.ts';
import { clientFlags } from '../flags.ts';
import type { Columns } from '../output/table.ts';
import { tableOf } from '../output/table.ts';
import { show } from '../output/terminal.ts';
import { stateCell } from '../output/verdict.ts';
import { pauseCommands } from '../pause-commands.ts';

const COLUMNS: Columns<ReapPlanEntry> = {
  POOL: ({ pod }) => pod.pool,
  POD: ({ pod }) => podName(pod),
  STATE: ({ pod }) => stateCell(pod.state),
  DECISION: ({ reap }) => reap.decision,
  REASON: ({ reap }) => reap.reason,
};

export const reapCommand = new CliCommand('reap', 'see what the reaper would do, or pause it')
  .examples('podvigil reap --plan', 'podvigil reap pause --for 2h')
  .with(clientFlags, pauseCommands('/v1/reaper/pause', ['pause', 'resume'], 'Reaping is', 'paused'))
  .option('--plan', 'list what would go, what would stay, and why')
  .option('--pool <pool>', 'only this pool')
  .allowExcessArguments()
  .action(async (flags: ClientFlags & { pool?: string; plan?: boolean }, { args }: CliCommand) => {
    if (!flags.plan || args.length > 0)
      throw new UsageError(
        'reap takes --plan, pause or resume. Only the service deletes pods, where a pool has reap.mode: on.',
      );
    const { pool } = flags;
    const plan = await fetchAll<ReapPlanEntry>(clientFor(flags), '/v1/reaper/plan', 'plan', { pool });
    show(flags, { plan }, () => tableOf(plan, COLUMNS), 'No pod is dead or doomed, so all of them stay.');
  });
