import { type Command, Option } from 'commander';
import { pathTo } from '../../client/connection.ts';
import type { DeliverySummary, IncidentSummary } from '../../client/index.ts';
import { DELIVERY_STATUSES, LONGEST_WAIT_MS } from '../../shared/contract.ts';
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
import { addPauseCommands } from '../pause-commands.ts';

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

export function addAlertsCommand(program: Command): void {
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
  addPauseCommands(alerts, '/v1/alerts/silence', ['silence', 'unsilence'], 'Alerts are', 'silenced');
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
