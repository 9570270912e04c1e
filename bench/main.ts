import { availableParallelism } from 'node:os';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { MINUTE } from '../shared/lib/time.ts';
import { figureTable, markdown } from './report/markdown.ts';
import { record } from './report/record.ts';
import type { Result, Results } from './result.ts';
import { burst } from './scenarios/burst.ts';
import { ci } from './scenarios/ci.ts';
import { cost } from './scenarios/cost.ts';
import { crowd } from './scenarios/crowd.ts';
import { direct } from './scenarios/direct.ts';
import { gateway } from './scenarios/gateway.ts';
import { imports } from './scenarios/imports.ts';
import { logs } from './scenarios/logs.ts';
import { memory } from './scenarios/memory.ts';
import { namespaces } from './scenarios/namespaces.ts';
import { picks } from './scenarios/picks.ts';
import { queue } from './scenarios/queue.ts';
import { reap } from './scenarios/reap.ts';
import { replay } from './scenarios/replay.ts';
import { replicas } from './scenarios/replicas.ts';
import { report } from './scenarios/report.ts';
import { restart } from './scenarios/restart.ts';
import { scale } from './scenarios/scale.ts';
import { sleepers } from './scenarios/sleepers.ts';
import { soak } from './scenarios/soak.ts';
import { throughput } from './scenarios/throughput.ts';
import { waiters } from './scenarios/waiters.ts';
import { stolenMs } from './support/gauges.ts';
import { Run } from './support/run.ts';

const SCENARIOS: Record<string, (run: Run) => Promise<Result>> = {
  picks,
  throughput,
  waiters,
  queue,
  crowd,
  gateway,
  burst,
  replay,
  reap,
  memory,
  soak,
  restart,
  replicas,
  namespaces,
  report,
  direct,
  ci,
  imports,
  logs,
  cost,
  sleepers,
  scale,
};

const LONGEST = 5 * MINUTE;

const USAGE = `npm run bench -- [SCENARIO...] [--record] [--profile] [--against FILE] [--redraw]
  ${Object.keys(SCENARIOS).join(' ')}
  --record   write these scenarios to bench/results.json and docs/, as a run of all of them does
  --profile  print where each service spent its CPU time; nothing is recorded
  --against  take turns with another build's podvigil.js too; those figures are printed, and not recorded
  --redraw   only write docs/ from bench/results.json`;

function readArguments() {
  const flag = { type: 'boolean', default: false } as const;
  try {
    const parsed = parseArgs({
      allowPositionals: true,
      options: { record: flag, profile: flag, redraw: flag, against: { type: 'string' } },
    });
    if (parsed.positionals.every((name) => Object.hasOwn(SCENARIOS, name))) return parsed;
  } catch {
    // Answered below, like an unknown scenario.
  }
  console.error(USAGE);
  return process.exit(2);
}

process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
const { values: flags, positionals: chosen } = readArguments();
const isWanted = (name: string) => !flags.redraw && (chosen.length === 0 || chosen.includes(name));
const isRecorded = !flags.profile && (flags.record || chosen.length === 0);
const measured: Results['scenarios'] = {};
const failed: string[] = [];

for (const [name, scenario] of Object.entries(SCENARIOS).filter(([name]) => isWanted(name))) {
  const run = new Run(flags.profile, flags.against && resolve(flags.against));
  const interrupt = () => void run.end().then(() => process.exit(130));
  process.once('SIGINT', interrupt).once('SIGTERM', interrupt);
  const [began, stolenBefore] = [performance.now(), stolenMs()];
  console.log(`\n## ${name}\n`);
  try {
    const { against = [], ...result } = await run.within(LONGEST, scenario);
    const seconds = Math.round((performance.now() - began) / 1000);
    const stolen = (stolenMs() - stolenBefore) / availableParallelism() / (performance.now() - began);
    measured[name] = { ...result, date: new Date().toISOString().slice(0, 10), seconds, stolen };
    for (const table of [figureTable([...result.figures, ...against]), ...Object.values(result.tables ?? {})])
      if (table.rows.length > 0) console.log(`${markdown(table)}\n`);
    if (isRecorded) record(measured, Object.keys(SCENARIOS));
    console.log(`${seconds} s, of which the hypervisor withheld ${Math.round(100 * stolen)}%`);
  } catch (error) {
    console.error(error);
    failed.push(name);
  } finally {
    await run.end();
    process.off('SIGINT', interrupt).off('SIGTERM', interrupt);
  }
}

if (flags.redraw) record({}, Object.keys(SCENARIOS));
if (failed.length > 0) console.error(`\nThese failed, and keep their old figures: ${failed.join(' ')}`);
// A scenario that was given up may have left a loop running.
process.exit(failed.length > 0 ? 1 : 0);
