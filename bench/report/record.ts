import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus, totalmem, type } from 'node:os';
import { join } from 'node:path';
import type { Results } from '../result.ts';
import { ROOT, tool } from '../support/borrowed.mjs';
import { sum } from '../support/measure.ts';
import { chart } from './chart.ts';
import { figureTable, markdown } from './markdown.ts';

const RESULTS = join(ROOT, 'bench/results.json');
const PAGE = join(ROOT, 'docs/performance.md');

function describeMachine(): string {
  const server = tool('kube-apiserver');
  return [
    `${availableParallelism()} cores of an ${cpus()[0]?.model.trim()}`,
    `${Math.round(totalmem() / 2 ** 30)} GiB`,
    type(),
    `Node ${process.versions.node}`,
    ...(server ? [execFileSync(server, ['--version'], { encoding: 'utf8' }).trim()] : []),
  ].join(', ');
}

/** Adds what was measured to bench/results.json, and writes the chart and the page's tables from that. */
export function record(measured: Results['scenarios'], order: string[]): void {
  const old: Results | undefined = existsSync(RESULTS)
    ? JSON.parse(readFileSync(RESULTS, 'utf8'))
    : undefined;
  const machine = old && Object.keys(measured).length === 0 ? old.machine : describeMachine();
  // The page names one machine, so another's figures are not kept beside these.
  const all = { ...(old?.machine === machine ? old.scenarios : {}), ...measured };
  const scenarios = Object.entries(all).sort(([a], [b]) => order.indexOf(a) - order.indexOf(b));
  writeFileSync(
    RESULTS,
    `${JSON.stringify({ machine, scenarios: Object.fromEntries(scenarios) }, null, 2)}\n`,
  );

  execFileSync(join(ROOT, 'node_modules/.bin/biome'), ['format', '--write', RESULTS], { cwd: ROOT });

  const results = scenarios.map(([, result]) => result);
  const figures = results.flatMap((result) => result.figures);
  const tables = [
    ['targets', figureTable(figures)] as const,
    ...results.flatMap(({ tables = {} }) => Object.entries(tables)),
  ];
  const dates = [...new Set(results.map(({ date }) => date))].join(' and ');
  const parts: Record<string, string> = {
    machine: `Measured on ${dates}, in ${sum(results.map(({ seconds }) => seconds))} s, on ${machine}. The hypervisor withheld at most ${Math.ceil(100 * Math.max(...results.map(({ stolen }) => stolen)))}% of the CPU time from any scenario.`,
    ...Object.fromEntries(tables.map(([name, table]) => [name, markdown(table)])),
  };
  const page = readFileSync(PAGE, 'utf8').replace(
    /<!-- bench:([\w-]+) -->.*?<!-- \/bench -->/gs,
    (_, name: string) => `<!-- bench:${name} -->\n${parts[name] ?? 'Not measured.'}\n<!-- /bench -->`,
  );
  writeFileSync(PAGE, page);
  if (all.picks?.tables?.picks)
    writeFileSync(join(ROOT, 'docs/performance.svg'), chart(all.picks.tables.picks));
}
