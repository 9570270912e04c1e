import type { DrainedPod, DrainPlan } from '../../shared/contract.ts';
import { jobTextOf } from '../../shared/domain/records/pod.ts';
import { podName } from '../../shared/lib/terminal.ts';
import { clientFor } from '../client.ts';
import { CliCommand } from '../command.ts';
import { EXIT } from '../exit.ts';
import type { ClientFlags } from '../flags.ts';
import { clientFlags } from '../flags.ts';
import type { Columns } from '../output/table.ts';
import { age, tableOf } from '../output/table.ts';
import { printError, show } from '../output/terminal.ts';

const PODS: Columns<DrainedPod> = {
  NODE: ({ pod }) => pod.node,
  POD: ({ pod }) => podName(pod),
  TEAM: ({ pod }) => pod.team,
  WORK: ({ pod, holders }) => jobTextOf(pod) ?? (holders.map((each) => each ?? 'a lease').join(', ') || null),
  FOR: ({ since }) => since && age(since),
  EFFECT: ({ effect }) => (effect === 'interrupted' ? { text: effect, style: 'red' } : effect),
  'AT THE LATEST': ({ effect, until }) =>
    effect === 'held' ? (until?.replace(/\.\d+Z$/, 'Z') ?? 'no limit') : null,
};
const POOLS: Columns<DrainPlan['pools'][number]> = {
  POOL: ({ name }) => name,
  SELECTABLE: ({ selectable }) => selectable,
  AFTERWARDS: ({ selectableAfter }) => selectableAfter,
};

export const planDrainCommand = new CliCommand(
  'plan-drain <NODE...>',
  'say what a drain would hold and interrupt; exits 1 if it would interrupt work',
)
  .examples('podvigil plan-drain worker-1', 'podvigil plan-drain $(kubectl get nodes -l pool=ci -o name)')
  .with(clientFlags)
  .action(async (nodes: string[], flags: ClientFlags) => {
    const node = nodes.map((name) => name.replace(/^nodes?\//, '')).join(',');
    const plan = await clientFor(flags).request<DrainPlan>('GET', '/v1/drain-plan', { input: { node } });
    const text = () => [tableOf(plan.pods, PODS), tableOf(plan.pools, POOLS)].filter(Boolean).join('\n\n');
    show(flags, plan, text, 'No pool has a pod there.');
    for (const doubt of plan.notKnown) printError(doubt);
    if (plan.pods.some(({ effect }) => effect === 'interrupted')) process.exitCode = EXIT.failure;
    else if (plan.stale) process.exitCode = EXIT.unavailable;
  });
