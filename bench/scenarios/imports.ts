import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { configFrom } from '../../shared/config/load.ts';
import { type Result, show } from '../result.ts';
import { ROOT, tool } from '../support/borrowed.mjs';
import { median, range } from '../support/measure.ts';
import type { Run } from '../support/run.ts';
import { BARE_ENV, CLI, serve } from '../support/service.ts';
import { NAMESPACE, syntheticCluster } from '../support/synthetic-cluster.ts';

const FUNCTIONS = ['watcher', 'classify', 'reap', 'notify', 'ci', 'api', 'sweep', 'interruptions'];
const ROUNDS = 11;
const CLIENT_COMMANDS = [
  'pods',
  'history',
  'select --pool runners',
  'explain ci/runner-0',
  'wait ci/runner-0',
  'run --pool runners -- true',
  'reap --plan',
  'alerts list',
];
/** Text that only the AWS SDK and the Kubernetes adapter hold. */
const HEAVY = [/amz-sdk-invocation-id/, /client-certificate/];

const execute = promisify(execFile);

interface Bundler {
  bundle(entry: string, outdir: string, config: unknown): Promise<unknown>;
}

/** What each Lambda bundle takes to import in a new process, and what the CLI's client commands load. */
export async function imports(run: Run): Promise<Result> {
  const { bundle }: Bundler = await import(pathToFileURL(join(ROOT, 'infra/aws/bundle.mjs')).href);
  const config = configFrom({ pools: { runners: { namespace: NAMESPACE } } });
  const entries = ['bench/aws/bare-handler.ts', ...FUNCTIONS.map((name) => `functions/${name}/lambda.ts`)];
  const bundles = entries.map((entry) => ({ entry, folder: run.folder(), samples: [] as number[] }));
  for (const { entry, folder } of bundles) await bundle(entry, folder, config);

  const node = tool('node24') ?? process.execPath;
  const names = ['TABLE', 'OBSERVATIONS_QUEUE_URL', 'REAP_QUEUE_URL', 'ALERTS_QUEUE_URL'];
  const env = Object.fromEntries(names.map((name) => [`PODVIGIL_${name}`, 'unused']));
  const script =
    "const at = performance.now(); await import('./index.mjs'); console.log(performance.now() - at)";
  for (const _ of range(ROUNDS))
    for (const { folder, samples } of bundles)
      samples.push(
        Number((await execute(node, ['--input-type=module', '-e', script], { cwd: folder, env })).stdout),
      );
  const [bare = Number.NaN, ...each] = bundles.map(({ samples }) => median(samples));
  const version = (await execute(node, ['--version'])).stdout.trim();

  return {
    figures: [
      {
        what: 'Slowest Lambda import: against a bare handler',
        value: Math.max(...each) / bare,
        unit: '×',
        target: { atMost: 2 },
        detail: `bare ${show(bare)} ms, ${FUNCTIONS.map((name, i) => `${name} ${show(each[i] ?? 0)}`).join(', ')}; Node ${version}`,
      },
      {
        what: 'Client commands that load the AWS SDK or the Kubernetes adapter',
        value: await countHeavyCommands(run),
        unit: '',
        target: { atMost: 0 },
        detail: `of ${CLIENT_COMMANDS.length}`,
      },
    ],
  };
}

async function countHeavyCommands(run: Run): Promise<number> {
  const filesIn = (folder: string) =>
    readdirSync(folder).map((file) => readFileSync(join(folder, file), 'utf8'));
  const chunks = filesIn(join(ROOT, 'dist/chunks'));
  if (!HEAVY.every((mark) => chunks.some((text) => mark.test(text))))
    throw new Error('the marks of the heavy libraries no longer match the bundle');

  const { kubeconfig } = await syntheticCluster(run, { pods: 10 });
  const { url } = await serve(run, { kubeconfig, namespace: NAMESPACE });
  let heavy = 0;
  for (const command of CLIENT_COMMANDS) {
    // V8's coverage names every file that was loaded.
    const env = { ...BARE_ENV, PODVIGIL_URL: url, NODE_V8_COVERAGE: run.folder() };
    await execute(process.execPath, [CLI, ...command.split(' ')], { env });
    const loaded = String(filesIn(env.NODE_V8_COVERAGE)).match(/file:[^"]+/g) ?? [];
    if (loaded.length === 0) throw new Error(`podvigil ${command} left no coverage`);
    const texts = loaded.map((file) => readFileSync(fileURLToPath(file), 'utf8'));
    if (texts.some((text) => HEAVY.some((mark) => mark.test(text)))) heavy++;
  }
  return heavy;
}
