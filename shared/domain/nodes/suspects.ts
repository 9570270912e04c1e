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
/** More than this share of the nodes are never blamed for deaths, but for a few in a small cluster. */
const MAX_SHARE = 0.1;
const A_FEW = 5;
const MAX_NAMED = 200;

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
  // One bad node must not hide another, so those on which most pods die are nobody's peers while others have run.
  const looksBad = ({ deaths, ends }: (typeof counted)[number]) => deaths >= MIN_DEATHS && deaths > ends / 2;
  const others = counted.filter((each) => !looksBad(each));
  const peers = others.some(({ ends }) => ends > 0) ? others : counted;
  const allDeaths = peers.reduce((sum, { deaths }) => sum + deaths, 0);
  const allEnds = peers.reduce((sum, { ends }) => sum + ends, 0);

  const deadly = counted.flatMap((each): [string, string][] => {
    const { node, deaths, ends } = each;
    if (deaths < MIN_DEATHS) return [];
    const own = Number(peers.includes(each));
    const [peerDeaths, peerEnds] = [allDeaths - own * deaths, allEnds - own * ends];
    const rate = (peerDeaths + PRIOR.deaths) / (peerEnds + PRIOR.ends);
    const isSure = deaths >= SURE_DEATHS && deaths === ends && rate < 0.5;
    const peersRate = peerEnds > 0 ? peerDeaths / peerEnds : undefined;
    return isSure || chanceOf(deaths, ends, rate) < CHANCE ? [[node.name, describe(node, peersRate)]] : [];
  });
  const broken = nodes.flatMap(({ name, problem }): [string, string][] =>
    problem ? [[name, `Node ${name} reports ${problem}.`]] : [],
  );
  const unlessTooMany = (found: [string, string][], most: number, among: number) =>
    found.length > Math.max(1, most, among * MAX_SHARE) ? [] : found;
  // Nodes that ran nothing say nothing for the cluster.
  const atWork = counted.filter(({ ends }) => ends > 0).length;
  const found = [
    ...unlessTooMany(deadly, Math.min(A_FEW, Math.ceil(atWork / 2)), atWork),
    ...unlessTooMany(broken, A_FEW, nodes.length),
  ];
  return Object.fromEntries([...new Map(found)].slice(0, MAX_NAMED));
}
