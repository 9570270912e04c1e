import type { Command } from 'commander';
import type { ReapPlanEntry } from '../../client/index.ts';
import { UsageError } from '../../shared/lib/errors.ts';
import { type ClientFlags, clientCommand, clientFor, fetchAll, show } from '../flags.ts';
import { formatTable } from '../output/table.ts';
import { podName, stateCell } from '../output/verdict.ts';
import { addPauseCommands } from '../pause-commands.ts';

export function addReapCommand(program: Command): void {
  const reap = clientCommand(program, 'reap', 'see what the reaper would do, or pause it', [
    'podvigil reap --plan',
    'podvigil reap pause --for 2h',
  ])
    .option('--plan', 'list what would go, what would stay, and why')
    .option('--pool <pool>', 'only this pool')
    .allowExcessArguments()
    .action(plan);
  addPauseCommands(reap, '/v1/reaper/pause', ['pause', 'resume'], 'Reaping is', 'paused');
}

async function plan(
  flags: ClientFlags & { pool?: string; plan?: boolean },
  { args }: Command,
): Promise<void> {
  if (!flags.plan || args.length > 0)
    throw new UsageError(
      'reap takes --plan, pause or resume. Only the service deletes pods, where a pool has reap.mode: on.',
    );
  const entries = await fetchAll<ReapPlanEntry>(clientFor(flags), '/v1/reaper/plan', 'plan', {
    pool: flags.pool,
  });
  const rows = entries.map(({ pod, reap }) => [
    pod.pool,
    podName(pod),
    stateCell(pod.state),
    reap.decision,
    reap.reason,
  ]);
  show(
    flags,
    { plan: entries },
    () => rows.length > 0 && formatTable(['POOL', 'POD', 'STATE', 'DECISION', 'REASON'], rows),
    'No pod is dead or doomed, so all of them stay.',
  );
}
