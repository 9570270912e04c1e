import { rm } from 'node:fs/promises';
import { build } from 'esbuild';
import { nodeBundle } from '../../scripts/esbuild-options.mjs';

/** @import { Config } from '../../shared/domain/settings/types.ts' */

/** One bundle for each function. What is imported dynamically stays in chunks that a cold start never reads. */

/** @param {Config} config @returns {import('esbuild').Plugin} */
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

/**
 * Bundles any entry point as the functions are, to `outdir`/index.mjs. Resolves with esbuild's metafile.
 * @param {string} entry @param {string} outdir @param {Config} [config]
 */
export async function bundle(entry, outdir, config) {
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

/** @param {string} name @param {string} outdir @param {Config} config */
export const bundleFunction = (name, outdir, config) => bundle(`functions/${name}/lambda.ts`, outdir, config);
