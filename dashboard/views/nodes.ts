import type { NodeStatus } from '../../shared/contract.ts';
import { oneLine } from '../../shared/lib/text.ts';
import { api } from '../api.ts';
import { type Content, h, type View } from '../dom.ts';
import { PAGE_SIZE } from '../lists.ts';
import { overviewHref } from '../route.ts';
import { listed } from './loaded.ts';
import { code, link, note, number, panel, row, rows, tag } from './parts.ts';
import { sentence } from './time.ts';

const SUSPECTS_ON_OVERVIEW = 3;

const counted = (count: number, one: string, many: string) => `${number(count)} ${count === 1 ? one : many}`;

const nodeRow = ({ name, ready, risk, suspect, evidence, deaths, successes }: NodeStatus): View =>
  row(
    name,
    [
      link(overviewHref({ node: name, since: '24h' }), name),
      suspect && tag('suspect', 'bad'),
      ready ? !suspect && !risk && tag('ready') : tag('not ready', 'bad'),
      risk && !suspect && tag('at risk', 'warn'),
    ],
    deaths !== null &&
      successes !== null &&
      `${counted(deaths, 'death', 'deaths')}, ${counted(successes, 'success', 'successes')}`,
    sentence(evidence ?? risk?.message ?? ''),
    suspect && ['To keep new pods off it: ', code(`kubectl cordon ${oneLine(name)}`)],
  );

/** The service lists suspects first, so one node more than is shown tells whether there are others. */
export function suspects(): Content {
  const found = api.nodes(SUSPECTS_ON_OVERVIEW + 1).data?.items.filter(({ suspect }) => suspect) ?? [];
  return (
    found.length > 0 &&
    panel(
      'Suspect nodes',
      found.length > SUSPECTS_ON_OVERVIEW ? link('#/nodes', 'Show all') : 'last 24h',
      rows(found.slice(0, SUSPECTS_ON_OVERVIEW).map(nodeRow)),
    )
  );
}

export const nodesPage = (): Content => [
  h('h1', {}, 'Nodes'),
  panel(
    'Suspects first',
    'last 24h',
    listed(api.nodes(PAGE_SIZE), nodeRow, note('There are no nodes that you can see.')),
    note("Only deaths that can be a node's fault count here, and each job or outage counts once."),
  ),
];
