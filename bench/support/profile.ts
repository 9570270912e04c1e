import { readFileSync } from 'node:fs';
import type { Profiler } from 'node:inspector';
import { basename } from 'node:path';
import { sum } from './measure.ts';

const SHOWN = 40;

/** The functions of a `--cpu-prof` file that took longest, as shares of the time that the process was busy. */
export function hotSpots(file: string): string {
  const { nodes }: Profiler.Profile = JSON.parse(readFileSync(file, 'utf8'));
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const spots = new Map<string, { own: number; all: number }>();
  const visit = (node: Profiler.ProfileNode | undefined, callers: string[]): number => {
    if (!node || node.callFrame.functionName === '(idle)') return 0;
    const { functionName, url } = node.callFrame;
    const name = `${functionName || `(in ${callers.at(-1)?.split(' ')[0]})`} ${url.startsWith('node:') ? url : basename(url)}`;
    const own = node.hitCount ?? 0;
    const all = own + sum((node.children ?? []).map((id) => visit(byId.get(id), [...callers, name])));
    const spot = spots.get(name) ?? { own: 0, all: 0 };
    spots.set(name, { own: spot.own + own, all: spot.all + (callers.includes(name) ? 0 : all) });
    return all;
  };
  const busy = visit(nodes[0], []);
  const share = (samples: number) => `${((100 * samples) / busy).toFixed(1)}%`.padStart(7);
  const lines = [...spots]
    .sort(([, a], [, b]) => b.own - a.own)
    .slice(0, SHOWN)
    .map(([name, { own, all }]) => `${share(own)}${share(all)}  ${name}`);
  return [`    own    all  of ${busy} busy samples`, ...lines].join('\n');
}
