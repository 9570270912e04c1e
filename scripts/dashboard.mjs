import { readFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

/** @param {string} name */
const source = (name) => fileURLToPath(new URL(`../dashboard/${name}`, import.meta.url));

/** @param {string} entry */
const bundle = (entry) =>
  build({
    absWorkingDir: source('..'),
    metafile: true,
    entryPoints: [source(entry)],
    bundle: true,
    minify: true,
    write: false,
    format: 'esm',
    target: ['chrome123', 'firefox120', 'safari17.5'],
  });

/** @param {string} entry */
const textOf = async (entry) => (await bundle(entry)).outputFiles.map(({ text }) => text).join('');

/** The files whose code is in the dashboard's script, for the list of licences. */
export const dashboardInputs = async () =>
  Object.values((await bundle('main.tsx')).metafile.outputs).flatMap(({ inputs }) => Object.keys(inputs));

/**
 * The dashboard's files by URL path, for the api function to serve from memory.
 * @returns {Promise<Record<string, { type: string; body: string }>>}
 */
export async function buildDashboard() {
  const [page, icon, script, styles] = await Promise.all([
    readFile(source('index.html'), 'utf8'),
    readFile(source('icon.svg'), 'utf8'),
    textOf('main.tsx'),
    textOf('styles/index.css'),
  ]);
  return {
    '/': { type: 'text/html; charset=utf-8', body: page },
    '/assets/dashboard.js': { type: 'text/javascript; charset=utf-8', body: script },
    '/assets/dashboard.css': { type: 'text/css; charset=utf-8', body: styles },
    '/assets/icon.svg': { type: 'image/svg+xml', body: icon },
  };
}
