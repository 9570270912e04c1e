import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { build } from 'esbuild';
import { nodeBundle, ROOT } from './esbuild-options.mjs';

// Builds dist/: the CLI with every dependency but lmdb inside it, and the client with its types.

const dist = join(ROOT, 'dist');
const [cli, client] = await Promise.all([
  build({
    ...nodeBundle(),
    entryPoints: { podvigil: 'cli/main.ts' },
    outdir: dist,
    chunkNames: 'chunks/[name]-[hash]',
    external: ['lmdb'],
    loader: { '.jsonl': 'text' },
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
    write: false,
  }),
]);

// Files are swapped in whole, and old chunks linger an hour, so a rebuild does not break a running process.
const outputs = [...cli.outputFiles, ...client.outputFiles].sort(
  (a, b) => b.path.split(/[\\/]/).length - a.path.split(/[\\/]/).length,
);
for (const { path, contents } of outputs) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(`${path}.${process.pid}`, contents);
  chmodSync(`${path}.${process.pid}`, path.endsWith('podvigil.js') ? 0o755 : 0o644);
  renameSync(`${path}.${process.pid}`, path);
}
for (const name of readdirSync(join(dist, 'chunks'))) {
  if (Date.now() - statSync(join(dist, 'chunks', name)).mtimeMs > 3_600_000)
    rmSync(join(dist, 'chunks', name));
}

execFileSync(process.execPath, [join(ROOT, 'node_modules/typescript/bin/tsc'), '-p', join(ROOT, 'client')], {
  stdio: 'inherit',
});
