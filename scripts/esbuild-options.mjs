import { fileURLToPath } from 'node:url';
import { buildDashboard } from './dashboard.mjs';

export const ROOT = fileURLToPath(new URL('..', import.meta.url));

/**
 * The dashboard travels inside the bundle, so that the api function serves it on either backend.
 * @type {import('esbuild').Plugin}
 */
const dashboard = {
  name: 'dashboard',
  setup(build) {
    build.onResolve({ filter: /^podvigil:dashboard$/ }, () => ({ path: 'dashboard', namespace: 'podvigil' }));
    build.onLoad({ filter: /^dashboard$/, namespace: 'podvigil' }, async () => ({
      contents: JSON.stringify(await buildDashboard()),
      loader: 'json',
    }));
  },
};

/**
 * With DEBUG set, the proxy agents would print the proxy's password and whole requests through this package.
 * @type {import('esbuild').Plugin}
 */
const noDebug = {
  name: 'no-debug',
  setup(build) {
    build.onResolve({ filter: /^debug$/ }, () => ({ path: 'debug', namespace: 'podvigil' }));
    build.onLoad({ filter: /^debug$/, namespace: 'podvigil' }, () => ({
      contents: 'module.exports = () => () => {};',
    }));
  },
};

/**
 * An `import` of node:http reads every export, and so loads Node's whole fetch client for the WebSocket among them.
 * Through `require`, only what is used is read.
 * @type {import('esbuild').Plugin}
 */
const lazyHttp = {
  name: 'lazy-http',
  setup(build) {
    build.onResolve({ filter: /^(node:)?http$/ }, ({ kind }) =>
      kind === 'import-statement' ? { path: 'http', namespace: 'podvigil' } : undefined,
    );
    build.onLoad({ filter: /^http$/, namespace: 'podvigil' }, () => ({
      contents: "module.exports = require('node:http');",
    }));
  },
};

/**
 * What the CLI's bundle and the Lambda bundles have in common. Splitting keeps each dynamic import lazy.
 * @returns {import('esbuild').BuildOptions & { plugins: import('esbuild').Plugin[] }}
 */
export const nodeBundle = () => ({
  absWorkingDir: ROOT,
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  mainFields: ['module', 'main'],
  minifyWhitespace: true,
  minifySyntax: true,
  logLevel: 'warning',
  // Some dependencies are CommonJS, and require Node's own modules.
  banner: {
    js: "import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);",
  },
  plugins: [dashboard, noDebug, lazyHttp],
});
