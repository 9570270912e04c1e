import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stopControlPlane } from './control-plane.ts';
import { startPostgres } from './postgres-server.ts';
import { installTools, tool } from './tools.ts';

/** Each worker keeps its control plane in a folder below this one, from its first use to the end of the run. */
export async function setup(project) {
  const planes = mkdtempSync(join(tmpdir(), 'podvigil-planes-'));
  project.provide('planes', planes);
  const warning = checkTools();
  if (warning) console.error(warning);
  const postgres = tool('pg_ctl') && (await startPostgres());
  project.provide('postgres', postgres?.url);
  return async () => {
    await postgres?.stop();
    await Promise.all(readdirSync(planes).map((name) => stopControlPlane(join(planes, name))));
    rmSync(planes, { recursive: true });
    if (warning) console.error(warning);
  };
}

function checkTools() {
  const advice = installTools();
  if (advice.length === 0) return;
  const rule = '='.repeat(100);
  const message = `\n${rule}\nTESTS THAT NEED THESE PROGRAMS ARE SKIPPED\n${advice.map((line) => `  ${line}`).join('\n')}\n${rule}\n`;
  if (process.env.CI === 'true') throw new Error(`With CI=true no test may be skipped.${message}`);
  return message;
}
