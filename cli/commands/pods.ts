import type { Command } from 'commander';
import { pathTo } from '../../client/connection.ts';
import type { PoolSummary, Verdict } from '../../client/index.ts';
import {
  clientCommand,
  clientFor,
  fetchAll,
  filtersIn,
  type ListFlags,
  show,
  withListFilters,
} from '../flags.ts';
import { age, formatTable } from '../output/table.ts';
import { stateCell } from '../output/verdict.ts';

export function addPodsCommand(program: Command): void {
  withListFilters(
    clientCommand(program, 'pods', 'list the pods of every pool, or of one', [
      'podvigil pods',
      'podvigil pods --pool builders --state failed,stuck',
    ]),
  ).action(listPods);
}

async function listPods(flags: ListFlags): Promise<void> {
  const client = clientFor(flags);
  const pools = flags.pool
    ? [flags.pool]
    : (await client.request<{ pools: PoolSummary[] }>('GET', '/v1/pools')).pools.map(({ name }) => name);
  const pods = (
    await Promise.all(
      pools.map((pool) => fetchAll<Verdict>(client, pathTo('pools', pool, 'pods'), 'pods', filtersIn(flags))),
    )
  ).flat();
  const rows = pods.map((pod) => [
    pod.pool,
    pod.namespace,
    pod.name,
    stateCell(pod.state),
    pod.cause?.kind,
    age(pod.since),
    pod.summary,
  ]);
  show(
    flags,
    { pods },
    () =>
      pods.length > 0 &&
      formatTable(['POOL', 'NAMESPACE', 'NAME', 'STATE', 'CAUSE', 'SINCE', 'SUMMARY'], rows),
    'No pods found.',
  );
}
