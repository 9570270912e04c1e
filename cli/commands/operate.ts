import { type Command, Option } from 'commander';
import { pathTo } from '../../client/connection.ts';
import type { Brake, DeliverySummary, IncidentSummary, ReapPlanEntry } from '../../client/index.ts';
import { DELIVERY_STATUSES, LONGEST_WAIT_MS } from '../../shared/contract.ts';
import { UsageError } from '../../shared/lib/errors.ts';
import { EXIT } from '../exit.ts';
import {
  asNumber,
  type ClientFlags,
  clientCommand,
  clientFor,
  fetchAll,
  show,
  subcommand,
} from '../flags.ts';
import { age, type Cell, formatTable } from '../output/table.ts';
import { podName, stateCell } from '../output/verdict.ts';

/** The operator's commands: reap and alerts. */

type PoolFlags = ClientFlags & { pool?: string };

function addBrake(
  parent: Command,
  path: string,
  [on, off]: [string, string],
  subject: string,
  state: string,
): void {
  const apply = (method: 'PUT' | 'DELETE') => async (_: unknown, command: Command) => {
    const flags = command.optsWithGlobals<PoolFlags & { for?: string }>();
    const lasts = flags.for ?? (method === 'PUT' && on === 'silence' ? '1h' : undefined);
    const answer = await clientFor(flags).request<{ brakes: Brake[] }>(method, path, {
      input: { pool: flags.pool, for: lasts },
    });
    const lines = answer.brakes.map(
      ({ pool, until }) =>
        `${subject} ${state} for ${pool ? `pool ${pool}` : 'every pool'} until ${until ?? `"podvigil ${parent.name()} ${off}"`}.`,
    );
    show(flags, answer, () => lines.join('\n') || `${subject} not ${state}.`);
  };
  const prefix = `podvigil ${parent.name()}`;
  clientCommand(parent, on, `${on} at once, with no redeploy; it survives restarts`, [
    `${prefix} ${on} --for 2h`,
    `${prefix} ${on} --pool builders`,
  ])
    .option('--pool <pool>', 'only this pool')
    .option('--for <duration>', `how long (default: ${on === 'silence' ? '1h' : `until ${off}`})`)
    .action(apply('PUT'));
  clientCommand(parent, off, `end a ${on}`, [`${prefix} ${off}`])
    .option('--pool <pool>', `only this pool's own ${on}`)
    .action(apply('DELETE'));
}

const deliveryTable = (deliveries: DeliverySummary[]) =>
  formatTable(
    ['DELIVERY', 'SINK', 'TYPE', 'STATUS', 'TRIES', 'AGE', 'ANSWER'],
    deliveries.map(({ id, sink, type, status, attempts, createdAt, answer }): Cell[] => [
      id,
      sink,
      type.replace('dev.podvigil.', ''),
      status === 'failed' ? { text: status, style: 'red' } : status,
      attempts,
      age(createdAt),
      answer,
    ]),
  );

export function addOperatorCommands(program: Command): void {
  const reap = clientCommand(program, 'reap', 'see what the reaper would do, or pause it', [
    'podvigil reap --plan',
    'podvigil reap pause --for 2h',
  ])
    .option('--plan', 'list what would go, what would stay, and why')
    .option('--pool <pool>', 'only this pool')
    .allowExcessArguments()
    .action(plan);
  addBrake(reap, '/v1/reaper/pause', ['pause', 'resume'], 'Reaping is', 'paused');

  const alerts = subcommand(program, 'alerts', 'test, list, silence and resend alerts', [
    'podvigil alerts test',
    'podvigil alerts silence --for 2h',
  ]);
  clientCommand(alerts, 'test [NAME]', "send a sample to one sink or all, and print each receiver's answer", [
    'podvigil alerts test ops',
  ]).action(test);
  clientCommand(alerts, 'list', 'list incidents and deliveries, newest first', [
    'podvigil alerts list --status failed',
  ])
    .addOption(new Option('--status <status>', 'only such deliveries').choices(DELIVERY_STATUSES))
    .option('--limit <count>', 'how many of each', asNumber(1), 50)
    .action(list);
  clientCommand(alerts, 'resend <ID>', 'send an alert again, under the same id', [
    'podvigil alerts resend evt_0f3a…',
  ]).action(async (id: string, flags: ClientFlags) => {
    const delivery = await clientFor(flags).request<DeliverySummary>(
      'POST',
      pathTo('alerts', 'deliveries', id, 'resend'),
    );
    show(flags, delivery, () => deliveryTable([delivery]));
  });
  addBrake(alerts, '/v1/alerts/silence', ['silence', 'unsilence'], 'Alerts are', 'silenced');
}

async function plan(flags: PoolFlags & { plan?: boolean }, { args }: Command): Promise<void> {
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

async function test(sink: string | undefined, flags: ClientFlags): Promise<void> {
  const { deliveries } = await clientFor(flags).request<{ deliveries: DeliverySummary[] }>(
    'POST',
    '/v1/alerts/test',
    { input: { sink }, waitMs: LONGEST_WAIT_MS },
  );
  show(flags, { deliveries }, () =>
    formatTable(
      ['SINK', 'STATUS', 'ANSWER'],
      deliveries.map((each) => [each.sink, each.status, each.answer]),
    ),
  );
  if (deliveries.some(({ status }) => status !== 'delivered')) process.exitCode = EXIT.failure;
}

async function list(flags: ClientFlags & { status?: string; limit: number }): Promise<void> {
  const client = clientFor(flags);
  const [incidents, deliveries] = await Promise.all([
    fetchAll<IncidentSummary>(client, '/v1/incidents', 'incidents', {}, flags.limit),
    fetchAll<DeliverySummary>(
      client,
      '/v1/alerts/deliveries',
      'deliveries',
      { status: flags.status },
      flags.limit,
    ),
  ]);
  const rows = incidents.map(({ sink, pool, status, cause, scope, count, openedAt, summary }) => [
    sink,
    pool,
    status,
    cause.kind,
    scope,
    count,
    age(openedAt),
    summary,
  ]);
  const tables = [
    rows.length > 0 &&
      formatTable(['SINK', 'POOL', 'INCIDENT', 'CAUSE', 'SCOPE', 'PODS', 'AGE', 'SUMMARY'], rows),
    deliveries.length > 0 && deliveryTable(deliveries),
  ];
  show(flags, { incidents, deliveries }, () => tables.filter(Boolean).join('\n\n'), 'No alerts found.');
}
