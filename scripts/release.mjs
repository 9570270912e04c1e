import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { load } from 'js-yaml';
import { zipFolder } from '../infra/aws/zip.mjs';
import { ROOT } from './esbuild-options.mjs';

// `npm run release` builds what a release is made of into release/, and publishes nothing. See CONTRIBUTING.md.

const CHART = join(ROOT, 'infra/helm/podvigil');
const env = { ...process.env, PATH: `${process.env.PATH}${delimiter}${join(ROOT, '.tools/helm/bin')}` };
const run = (program, args, cwd = ROOT) => execFileSync(program, args, { cwd, env, stdio: ['ignore', 2, 2] });
const read = (...path) => readFileSync(join(...path), 'utf8');

function oneVersion(tag) {
  const { version } = JSON.parse(read(ROOT, 'package.json'));
  const chart = load(read(CHART, 'Chart.yaml'));
  if (chart.version !== version || chart.appVersion !== version)
    throw new Error(`Chart.yaml is not of version ${version}, as package.json is; npm version sets both`);
  if (tag !== undefined && tag !== `v${version}`)
    throw new Error(`the tag ${tag} is not v${version}, the version in package.json`);
  return version;
}

/** Each of these leaves one file in `folder`. */

function packNpm(folder) {
  run('npm', ['run', 'build']);
  run('npm', ['pack', '--ignore-scripts', '--loglevel=warn', '--pack-destination', folder]);
}

function packChart(folder, { image }) {
  const copy = join(folder, 'chart');
  cpSync(CHART, copy, { recursive: true });
  if (image)
    writeFileSync(
      join(copy, 'values.yaml'),
      read(CHART, 'values.yaml').replace(/^ {2}repository: .*/m, `  repository: ${JSON.stringify(image)}`),
    );
  run('helm', ['package', copy, '--destination', folder]);
  rmSync(copy, { recursive: true });
}

/** Away from the checkout, so that no podvigil.yaml that lies there is published. */
async function packStack(folder, { param, stage, region }) {
  const service = join(folder, 'service');
  mkdirSync(service);
  cpSync(join(ROOT, 'serverless.yml'), join(service, 'serverless.yml'));
  symlinkSync(join(ROOT, 'infra'), join(service, 'infra'));
  const params = param.map((each) => each.replace(/^config=(.+)/, (_, file) => `config=${resolve(file)}`));
  const serverless = join(ROOT, 'node_modules/serverless/bin/serverless.js');
  run(
    process.execPath,
    [
      serverless,
      'package',
      '--stage',
      stage,
      '--region',
      region,
      ...params.flatMap((each) => ['--param', each]),
    ],
    service,
  );
  await zipFolder(join(service, '.serverless'), join(folder, 'stack.zip'));
  rmSync(service, { recursive: true });
}

async function release(options) {
  const version = oneVersion(options.tag);
  const packers = {
    [`podvigil-${version}.tgz`]: packNpm,
    [`podvigil-chart-${version}.tgz`]: packChart,
    [`podvigil-stack-${version}.zip`]: packStack,
  };
  const out = join(ROOT, 'release');
  rmSync(out, { recursive: true, force: true });
  mkdirSync(out);
  let sums = '';
  for (const [name, pack] of Object.entries(packers)) {
    const folder = mkdtempSync(join(tmpdir(), 'podvigil-release-'));
    try {
      await pack(folder, options);
      const bytes = readFileSync(join(folder, readdirSync(folder)[0]));
      writeFileSync(join(out, name), bytes);
      sums += `${createHash('sha256').update(bytes).digest('hex')}  ${name}\n`;
    } finally {
      rmSync(folder, { recursive: true });
    }
  }
  // Last, so that a release that has it is whole.
  writeFileSync(join(out, 'SHA256SUMS'), sums);
  process.stdout.write(sums);
}

try {
  const text = { type: 'string' };
  const options = {
    tag: text,
    image: text,
    stage: { ...text, default: 'dev' },
    region: { ...text, default: 'us-east-1' },
    param: { ...text, multiple: true, default: [] },
  };
  await release(parseArgs({ options }).values);
} catch (error) {
  const isMissing = error.code === 'ENOENT' && error.spawnargs;
  console.error(`release: ${isMissing ? `${error.path} is not on the PATH` : error.message}`);
  process.exitCode = 1;
}
