import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { nodeBundle, ROOT } from '../scripts/esbuild-options.mjs';

// Two folders below the root, where test/support/tools.ts expects to be, and outside the published dist/.
const outdir = join(ROOT, '.podvigil', `bench-${process.pid}`);
process.on('exit', () => rmSync(outdir, { recursive: true, force: true }));
await build({
  ...nodeBundle(),
  entryPoints: ['bench/main.ts', 'bench/programs/*.ts'],
  entryNames: '[name]',
  outdir,
  external: ['lmdb', 'dynalite'],
  loader: { '.jsonl': 'text' },
});
await import(pathToFileURL(join(outdir, 'main.js')));
