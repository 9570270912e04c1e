import type { NodeStatus } from '../../shared/contract.ts';
import { clientFor, fetchAll } from '../client.ts';
import { CliCommand } from '../command.ts';
import type { ClientFlags } from '../flags.ts';
import { clientFlags } from '../flags.ts';
import type { Columns } from '../output/table.ts';
import { tableOf } from '../output/table.ts';
import { show } from '../output/terminal.ts';

const COLUMNS: Columns<NodeStatus> = {
  NAME: (node) => node.name,
  READY: (node) => (node.ready ? 'yes' : { text: 'no', style: 'red' }),
  SUSPECT: (node) => (node.suspect ? { text: 'yes', style: 'red' } : 'no'),

  DEATHS: (node) => node.deaths,
  SUCCESSES: (node) => node.successes,
  RUNNING: (node) => node.running,
  WHY: (node) => node.evidence ?? node.risk?.message,
};

export const nodesCommand = new CliCommand(
  'nodes',
  'list the nodes, suspects first, with the last 24 hours of each',
)
  .examples('podvigil nodes')
  .with(clientFlags)
  .action(async (flags: ClientFlags) => {
    const nodes = await fetchAll<NodeStatus>(clientFor(flags), '/v1/nodes', 'nodes', {});
    show(flags, { nodes }, () => tableOf(nodes, COLUMNS), 'No nodes found.');
  });
