import { pathTo } from '../../client/connection.ts';
import type { Verdict } from '../../shared/contract.ts';
import { jobTextOf } from '../../shared/domain/records/pod.ts';
import { clientFor, fetchAll, poolNames } from '../client.ts';
import { CliCommand } from '../command.ts';
import type { ListFlags } from '../flags.ts';
import { clientFlags, listFlags, stateFlag } from '../flags.ts';
import type { Columns } from '../output/table.ts';
import { age, tableOf } from '../output/table.ts';
import { show } from '../output/terminal.ts';
import { stateCell } from '../output/verdict.ts';

const COLUMNS: Columns<Verdict> = {
  POOL: (pod) => pod.pool,
  NAMESPACE: (pod) => pod.namespace,
  NAME: (pod) => pod.name,
  STATE: (pod) => stateCell(pod.state),
  CAUSE: (pod) => pod.cause?.kind,
  JOB: jobTextOf,
  WORK: (pod) => pod.work,
  SINCE: (pod) => age(pod.since),
  SUMMARY: (pod) => pod.summary,
};

export const podsCommand = new CliCommand('pods', 'list the pods of every pool, or of one')
  .examples('podvigil pods', 'podvigil pods --pool builders --state failed,stuck')
  .with(clientFlags, listFlags, stateFlag)
  .action(listPods);

async function listPods({ url, output, pool, ...filters }: ListFlags): Promise<void> {
  const client = clientFor({ url });

  const podsOf = (name: string) => fetchAll<Verdict>(client, pathTo('pools', name, 'pods'), 'pods', filters);
  const pods = (await Promise.all((await poolNames(client, pool)).map(podsOf))).flat();
  show({ output }, { pods }, () => tableOf(pods, COLUMNS), 'No pods found.');
}
