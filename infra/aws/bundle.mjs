import { rm } from 'node:fs/promises';
import { build } from 'esbuild';
import { nodeBundle } from '../../scripts/esbuild-options.mjs';

/** One bundle for each function. What is imported dynamically stays in chunks that a cold start never reads. */

const bundledConfig = (config) => ({
  name: 'podvigil-config',
  setup(builder) {
    builder.onResolve({ filter: /^podvigil:config$/ }, () => ({ path: 'config', namespace: 'config' }));
    builder.onLoad({ filter: /./, namespace: 'config' }, () => ({
      contents: JSON.stringify(config),
      loader: 'json',
    }));
  },
});

/** Bundles any entry point as the functions are, to `outdir`/index.mjs. Resolves with esbuild's metafile. */
export async function bundle(entry, outdir, config = undefined) {
  const common = nodeBundle();
  await rm(outdir, { recursive: true, force: true });
  const { metafile } = await build({
    ...common,
    entryPoints: { index: entry },
    entryNames: '[name]',
    outdir,
    outExtension: { '.js': '.mjs' },
    metafile: true,
    plugins: [...(config ? [bundledConfig(config)] : []), ...common.plugins],
  });
  return metafile;
}

/** `config` is a resolved `Config`, as `loadConfig` returns it. */
export const bundleFunction = (name, outdir, config) => bundle(`functions/${name}/lambda.ts`, outdir, config);
