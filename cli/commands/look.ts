import type { Command } from 'commander';
import { pathTo } from '../../client/connection.ts';
import type { HistoryEntry, PoolSummary, SelectOptions, Verdict } from '../../client/index.ts';
import { UsageError } from '../../shared/lib/errors.ts';
import { oneLine } from '../../shared/lib/text.ts';
import {
  asNumber,
  asTime,
  type ClientFlags,
  clientCommand,
  clientFor,
  fetchAll,
  type NarrowingFlags,
  show,
  withNarrowing,
  withPicking,
} from '../flags.ts';
import { age, formatTable } from '../output/table.ts';
import { printError } from '../output/terminal.ts';
import { describeVerdict, podName, stateCell } from '../output/verdict.ts';

/** The commands that only read: pods, history, select and explain. */

interface ListFlags extends ClientFlags, NarrowingFlags {
  pool?: string;
  state?: string;
  cause?: string;
  node?: string;
}

const withFilters = (command: Command) =>
  withNarrowing(command)
    .option('--pool <pool>', 'only this pool')
    .option('--state <states>', 'only these states, with commas between')
    .option('--cause <causes>', 'only these causes')
    .option('--node <node>', 'only pods on this node');

const filtersIn = ({ namespace, selector, state, cause, node }: ListFlags) => ({
  namespace,
  selector,
  state,
  cause,
  node,
});

export function addLookCommands(program: Command): void {
  withFilters(
    clientCommand(program, 'pods', 'list the pods of every pool, or of one', [
      'podvigil pods',
      'podvigil pods --pool builders --state failed,stuck',
    ]),
  ).action(listPods);

  withFilters(
    clientCommand(program, 'history', 'list what befell the pods, newest first', [
      'podvigil history --since 2h',
      'podvigil history --cause oom-killed -o json',
    ]),
  )
    .option('--since <when>', 'a duration such as 2h, or a time')
    .option('--limit <count>', 'how many entries', asNumber(1), 100)
    .action(listHistory);

  withPicking(
    clientCommand(program, 'select', 'print the name of a pod that is not dying', [
      'podvigil select --pool builders --key my-project',
      'podvigil select --pool builders --strategy least-loaded --wait 1m',
    ]),
  ).action(async (flags: ClientFlags & SelectOptions & { pool: string }) => {
    const selection = await clientFor(flags).select(flags.pool, flags);
    if (!selection.confirmed) printError('the cluster is out of reach, so this pick is unconfirmed');
    show(flags, selection, () => selection.pod.name);
  });

  clientCommand(
    program,
    'explain [NAMESPACE/NAME]',
    'say what became of a pod and why, also after it has gone',
    [
      'podvigil explain ci/runner-0',
      'kubectl get pods,events,nodes -o json | podvigil explain -f -',
      'podvigil explain -f recording.jsonl --now 2026-03-01T10:00:00Z',
    ],
  )
    .option('--uid <uid>', 'an earlier pod of that name')
    .option('-f, --file <file>', "read kubectl's JSON or YAML, or a recording, with no service; - is stdin")
    .option('--now <time>', 'with -f: judge as of this time', asTime)
    .option('--container <name>', 'with -f: the main container')
    .action(explain);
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

async function listHistory(flags: ListFlags & { since?: string; limit: number }): Promise<void> {
  const entries = await fetchAll<HistoryEntry>(
    clientFor(flags),
    '/v1/history',
    'entries',
    { ...filtersIn(flags), pool: flags.pool, since: flags.since },
    flags.limit,
  );
  const rows = entries.map(({ at, event, pod }) => [
    age(at),
    pod.pool,
    podName(pod),
    event === 'reaped' ? event : stateCell(pod.state),
    pod.cause?.kind,
    pod.summary,
  ]);
  show(
    flags,
    { entries },
    () => entries.length > 0 && formatTable(['AGE', 'POOL', 'POD', 'STATE', 'CAUSE', 'SUMMARY'], rows),
    'No history found.',
  );
}

async function explain(
  pod: string | undefined,
  flags: ClientFlags & { uid?: string; file?: string; now?: number; container?: string },
): Promise<void> {
  if (flags.file === undefined) {
    if (!pod) throw new UsageError('explain needs NAMESPACE/NAME, or -f FILE.');
    if (flags.now !== undefined || flags.container) throw new UsageError('--now and --container go with -f.');
    const detail = await clientFor(flags).explain(pod, flags);
    return show(flags, detail, () => describeVerdict(detail));
  }
  const { explainFile } = await import('./explain/explain-file.ts');
  const found = (await explainFile(flags.file, flags)).filter(
    ({ verdict }) => !pod || pod === verdict.name || pod === podName(verdict),
  );
  // In a dump of many pods, the healthy ones would bury the rest.
  const isFine = ({ verdict }: (typeof found)[number]) =>
    found.length > 5 && verdict.state === 'ready' && !verdict.risk;
  const fine = found.filter(isFine).length;
  const text = () =>
    [
      ...found
        .filter((each) => !isFine(each))
        .map(({ verdict, history }) => describeVerdict({ ...verdict, history })),
      ...(fine > 0 ? [`${fine} of ${found.length} pods are ready, and are not shown.`] : []),
    ].join('\n\n');
  show(
    flags,
    found.map(({ verdict }) => verdict),
    text,
    pod ? `The input names no pod ${oneLine(pod)}.` : 'The input names no pods.',
  );
}
