import { execFileSync } from 'node:child_process';
import {
  chmodSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { build } from 'esbuild';
import { dashboardInputs } from './dashboard.mjs';
import { nodeBundle, ROOT } from './esbuild-options.mjs';

// Builds dist/: the CLI with every dependency but lmdb inside it, and the client with its types.

const dist = join(ROOT, 'dist');
const LINGER_MS = 3_600_000;

const filesIn = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));

function clientTypes() {
  const folder = mkdtempSync(join(tmpdir(), 'podvigil-types-'));
  try {
    const tsc = join(ROOT, 'node_modules/typescript/bin/tsc');
    execFileSync(process.execPath, [tsc, '-p', join(ROOT, 'client'), '--outDir', folder], {
      stdio: 'inherit',
    });
    return filesIn(folder).map((path) => ({
      path: join(dist, 'types', relative(folder, path)),
      contents: readFileSync(path),
    }));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** esbuild also writes a chunk for a dynamic import that it has shaken out. This leaves those behind. */
function reachable({ metafile, outputFiles }, entry) {
  const names = new Set([entry]);
  for (const name of names)
    for (const { path, external } of metafile.outputs[name].imports) if (!external) names.add(path);
  return [...names].map((name) => ({
    ...outputFiles.find(({ path }) => path === join(ROOT, name)),
    inputs: Object.keys(metafile.outputs[name].inputs),
  }));
}

/** The licences of the packages whose code is in the bundles. A text that several share is given once. */
function notices(scripts) {
  const folders = scripts
    .flatMap(({ inputs }) => inputs)
    .flatMap((input) => input.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/)?.[0] ?? []);
  const byText = new Map();
  for (const folder of [...new Set(folders)].sort()) {
    const read = (file) => readFileSync(join(ROOT, folder, file), 'utf8').trim();
    const { name, version, license, author } = JSON.parse(read('package.json'));
    const text =
      readdirSync(join(ROOT, folder))
        .filter((file) => /^(licen[sc]e|copying|notice)/i.test(file))
        .map(read)
        .join('\n\n') ||
      `Published under ${license}${author ? ` by ${author.name ?? author}` : ''}, with no licence file.`;
    byText.set(text, (byText.get(text) ?? new Set()).add(`${name} ${version} (${license ?? 'see below'})`));
  }
  const sections = [...byText].map(([text, packages]) => `${[...packages].join('\n')}\n\n${text}`);
  return `${['podvigil contains code from these packages.', ...sections].join(`\n\n${'-'.repeat(80)}\n\n`)}\n`;
}

/** Swaps the file in whole, so that no process ever reads half of it. */
function replace({ path, contents }) {
  const draft = `${path}.${process.pid}`;
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(draft, contents);
  chmodSync(draft, path.endsWith('podvigil.js') ? 0o755 : 0o644);
  renameSync(draft, path);
}

const [cli, client] = await Promise.all([
  build({
    ...nodeBundle(),
    entryPoints: { podvigil: 'cli/main.ts' },
    outdir: dist,
    chunkNames: 'chunks/[name]-[hash]',
    external: ['lmdb'],
    loader: { '.jsonl': 'text' },
    metafile: true,
    write: false,
  }),
  build({
    absWorkingDir: ROOT,
    entryPoints: ['client/index.ts'],
    outfile: join(dist, 'client.js'),
    bundle: true,
    format: 'esm',
    platform: 'neutral',
    target: 'es2022',
    metafile: true,
    write: false,
  }),
]);

const scripts = [...reachable(cli, 'dist/podvigil.js'), ...reachable(client, 'dist/client.js')];
// Deepest first: the entry point must not name a chunk that is not there yet.
const outputs = [
  ...scripts,
  ...clientTypes(),
  { path: join(dist, 'kubectl-podvigil.js'), contents: readFileSync(join(ROOT, 'cli/kubectl-podvigil.js')) },
  {
    path: join(dist, 'THIRD-PARTY-NOTICES.txt'),
    contents: notices([...scripts, { inputs: await dashboardInputs() }]),
  },
].sort((a, b) => b.path.split(/[\\/]/).length - a.path.split(/[\\/]/).length);
outputs.forEach(replace);

// Old chunks linger for a process that may still load them, so npm is told to pack this build's files only.
const packed = outputs.map(({ path }) => `!/${relative(dist, path).replaceAll('\\', '/')}`);
replace({ path: join(dist, '.npmignore'), contents: `${['*', ...packed].join('\n')}\n` });
for (const path of filesIn(join(dist, 'chunks'))) {
  // Another build may be at work in the same folder.
  const stats = statSync(path, { throwIfNoEntry: false });
  if (stats && Date.now() - stats.mtimeMs > LINGER_MS) rmSync(path, { force: true });
}
