import { pathTo } from '../../client/connection.ts';
import type { DeliverySummary, IncidentSummary } from '../../shared/contract.ts';
import { DELIVERY_STATUSES, LONGEST_WAIT_MS } from '../../shared/contract.ts';
import { clientFor, fetchAll } from '../client.ts';
import { asNumber, CliCommand } from '../command.ts';
import { EXIT } from '../exit.ts';
import type { ClientFlags } from '../flags.ts';
import { clientFlags } from '../flags.ts';
import type { Columns } from '../output/table.ts';
import { age, tableOf } from '../output/table.ts';
import { show } from '../output/terminal.ts';
import { pauseCommands } from '../pause-commands.ts';

const DELIVERY_COLUMNS = {
  DELIVERY: ({ id }) => id,
  SINK: ({ sink }) => sink,
  TYPE: ({ type }) => type.replace('dev.podvigil.', ''),
  STATUS: ({ status }) => (status === 'failed' ? { text: status, style: 'red' } : status),
  TRIES: ({ attempts }) => attempts,
  AGE: ({ createdAt }) => age(createdAt),
  ANSWER: ({ answer }) => answer,
} satisfies Columns<DeliverySummary>;

const INCIDENT_COLUMNS: Columns<IncidentSummary> = {
  SINK: ({ sink }) => sink,
  POOL: ({ pool }) => pool,
  INCIDENT: ({ status }) => status,
  CAUSE: ({ cause }) => cause.kind,
  SCOPE: ({ scope }) => scope,
  PODS: ({ count }) => count,
  AGE: ({ openedAt }) => age(openedAt),
  SUMMARY: ({ summary }) => summary,
};

const test = new CliCommand(
  'test [NAME]',
  "send a sample to one sink or all, and print each receiver's answer",
)
  .examples('podvigil alerts test ops')
  .with(clientFlags)
  .action(async (sink: string | undefined, flags: ClientFlags) => {
    const options = { input: { sink }, waitMs: LONGEST_WAIT_MS };
    const { deliveries } = await clientFor(flags).request<{ deliveries: DeliverySummary[] }>(
      'POST',
      '/v1/alerts/test',
      options,
    );
    const { SINK, STATUS, ANSWER } = DELIVERY_COLUMNS;
    show(flags, { deliveries }, () => tableOf(deliveries, { SINK, STATUS, ANSWER }));
    if (deliveries.some(({ status }) => status !== 'delivered')) process.exitCode = EXIT.failure;
  });

const list = new CliCommand('list', 'list incidents and deliveries, newest first')
  .examples('podvigil alerts list --status failed')
  .with(clientFlags)
  .choice('--status <status>', 'only such deliveries', DELIVERY_STATUSES)
  .option('--limit <count>', 'how many of each', asNumber(1), 50)
  .action(async ({ status, limit, ...flags }: ClientFlags & { status?: string; limit: number }) => {
    const client = clientFor(flags);
    const [incidents, deliveries] = await Promise.all([
      fetchAll<IncidentSummary>(client, '/v1/incidents', 'incidents', {}, limit),
      fetchAll<DeliverySummary>(client, '/v1/alerts/deliveries', 'deliveries', { status }, limit),
    ]);
    const tables = [tableOf(incidents, INCIDENT_COLUMNS), tableOf(deliveries, DELIVERY_COLUMNS)];
    show(flags, { incidents, deliveries }, () => tables.filter(Boolean).join('\n\n'), 'No alerts found.');
  });

const resend = new CliCommand('resend <ID>', 'send an alert again, under the same id')
  .examples('podvigil alerts resend evt_0f3a…')
  .with(clientFlags)
  .action(async (id: string, flags: ClientFlags) => {
    const path = pathTo('alerts', 'deliveries', id, 'resend');
    const delivery = await clientFor(flags).request<DeliverySummary>('POST', path);
    show(flags, delivery, () => tableOf([delivery], DELIVERY_COLUMNS));
  });

export const alertsCommand = new CliCommand('alerts', 'test, list, silence and resend alerts')
  .examples('podvigil alerts test', 'podvigil alerts silence --for 2h')
  .addCommand(test)
  .addCommand(list)
  .addCommand(resend)
  .with(pauseCommands('/v1/alerts/silence', ['silence', 'unsilence'], 'Alerts are', 'silenced'));
