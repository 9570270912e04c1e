import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { bundle } from './bundle.mjs';

/** @import { Config, SinkConfig } from '../../shared/domain/settings/types.ts' */

/** Reads podvigil.yaml for bundling: valid, and with no secret written out in it. */

export const EXAMPLE = fileURLToPath(new URL('podvigil.example.yaml', import.meta.url));
const LOADER = fileURLToPath(new URL('../../shared/config/load.ts', import.meta.url));

const VARIABLE = /\$\{\w+\}/g;
const KEYS = /** @type {const} */ (['secret', 'routingKey']);
/** Whoever has the URL of one of these can post to it. */
const URL_IS_THE_KEY = ['slack', 'discord', 'teams'];

/**
 * `scratch` takes the compiled loader, since Node 20 cannot import TypeScript.
 * @param {string} file @param {NodeJS.ProcessEnv} variables @param {string} scratch
 */
export async function loadForBundling(file, variables, scratch) {
  await bundle(LOADER, scratch);
  /** @type {typeof import('../../shared/config/load.ts')} */
  const { loadConfig } = await import(pathToFileURL(join(scratch, 'index.mjs')).href);
  const config = loadConfig(file, { variables, deferSecrets: true });
  refuseLiteralSecrets(config, file);
  return config;
}

/** @param {Config} config @param {string} file */
export function refuseLiteralSecrets(config, file) {
  const problems = config.alerts.flatMap((sink) =>
    literalSecrets(sink).map(
      (setting) =>
        `${file}: the ${setting} of the sink "${sink.name}" would put a secret in the bundle; write \${NAME} there and store NAME in the stack's sinks secret`,
    ),
  );
  for (const { name, token, app } of config.ci)
    if ((token ?? app?.privateKey ?? '').replace(VARIABLE, '').trim())
      problems.push(
        `${file}: the CI system "${name}" would put a secret in the bundle; write \${NAME} there and store NAME in the stack's ci secret`,
      );
  if (problems.length > 0) throw new Error(problems.join('\n'));
}

/** @param {SinkConfig} sink */
export const hasLiteralUrl = ({ url }) => Boolean(url) && !url?.match(VARIABLE);

/** @param {SinkConfig} sink */
function literalSecrets(sink) {
  /** @param {'url' | 'secret' | 'routingKey'} setting */
  const written = (setting) => (sink[setting] ?? '').replace(VARIABLE, '').trim();
  const hasPasswordOrQuery = /\/\/[^/:]*:[^/@]+@|[?&][^=&]*=[^&]/.test(written('url'));
  const isSecretUrl = hasPasswordOrQuery || (URL_IS_THE_KEY.includes(sink.type) && hasLiteralUrl(sink));
  return [...(isSecretUrl ? ['url'] : []), ...KEYS.filter(written)];
}

/**
 * The names that the secret of these sinks or CI systems must hold.
 * @param {Config['alerts' | 'ci']} section
 */
export const variablesIn = (section) => [
  ...new Set((JSON.stringify(section).match(VARIABLE) ?? []).map((each) => each.slice(2, -1))),
];
