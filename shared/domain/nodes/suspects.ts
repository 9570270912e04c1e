import { plural } from '../../lib/text.ts';
import type { Tally } from './tally.ts';
import { successesIn } from './tally.ts';

/** Which nodes kill runners. */

export interface NodeHistory {
  name: string;
  tally: Tally;
  /** A condition by which node-problem-detector says that it is broken. */
  problem?: string;
}

export interface SuspectsRecord {
  /** The evidence against each, by name. */
  nodes: Record<string, string>;
  dueAt?: number;
}

export const MIN_DEATHS = 5;
/** So many deaths with no success convict a node, unless most pods die elsewhere too. */
const SURE_DEATHS = 10;
/** How unlikely its record must be for a node like its peers. Thousands of nodes are tested, again and again. */
const CHANCE = 1e-5;
/** With few peers to go by, one pod in twenty is taken to die of its node. */
const PRIOR = { deaths: 0.5, ends: 10 };
const MAX_SHARE = 0.1;

/** The chance of at least `deaths` among `ends`, at this rate. */
function chanceOf(deaths: number, ends: number, rate: number): number {
  let logTerm = ends * Math.log1p(-rate);
  let fewer = 0;
  for (let count = 0; count < deaths; count++) {
    fewer += Math.exp(logTerm);
    logTerm += Math.log(((ends - count) / (count + 1)) * (rate / (1 - rate)));
  }
  return 1 - fewer;
}

function describe({ name, tally }: NodeHistory, peersRate: number | undefined): string {
  const kinds = [...new Set(tally.deaths.map(({ kind }) => kind))].join(', ');
  const peers =
    peersRate === undefined ? '' : ` On the other nodes ${(100 * peersRate).toFixed(1)}% ended so.`;
  return `In 24 hours, ${tally.deaths.length} separate jobs or outages on node ${name} died of ${kinds}, and ${plural(successesIn(tally), 'pod')} succeeded there.${peers}`;
}

/** The evidence against each suspect. When too many nodes look bad, the fault is the cluster's and none is named. */
export function findSuspects(nodes: readonly NodeHistory[]): Record<string, string> {
  const counted = nodes.map((node) => ({
    node,
    deaths: node.tally.deaths.length,
    ends: node.tally.deaths.length + successesIn(node.tally),
  }));
  const allDeaths = counted.reduce((sum, { deaths }) => sum + deaths, 0);
  const allEnds = counted.reduce((sum, { ends }) => sum + ends, 0);
  const capAmong = (count: number) => Math.max(1, Math.floor(count * MAX_SHARE));
  const unlessTooMany = (found: [string, string][], among: number) =>
    found.length > capAmong(among) ? [] : found;

  const deadly = counted.flatMap(({ node, deaths, ends }): [string, string][] => {
    if (deaths < MIN_DEATHS) return [];
    const rate = (allDeaths - deaths + PRIOR.deaths) / (allEnds - ends + PRIOR.ends);
    const isSure = deaths >= SURE_DEATHS && deaths === ends && rate < 0.5;
    const peersRate = allEnds > ends ? (allDeaths - deaths) / (allEnds - ends) : undefined;
    return isSure || chanceOf(deaths, ends, rate) < CHANCE ? [[node.name, describe(node, peersRate)]] : [];
  });
  const broken = nodes.flatMap(({ name, problem }): [string, string][] =>
    problem ? [[name, `Node ${name} reports ${problem}.`]] : [],
  );
  // Nodes that ran nothing say nothing for the cluster.
  const atWork = counted.filter(({ ends }) => ends > 0).length;
  const found = [...unlessTooMany(deadly, atWork), ...unlessTooMany(broken, nodes.length)];
  return Object.fromEntries([...new Map(found)].slice(0, capAmong(nodes.length)));
}
