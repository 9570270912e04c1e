import { join } from 'node:path';
import { loadAll } from 'js-yaml';
import { parseConfig } from '../../../shared/config/load.ts';
import { temporaryFolder } from '../../support/cli.ts';
import { execute, temporaryFile } from '../../support/deploy.ts';
import { ROOT, tool } from '../../support/tools.ts';

export const CHART = join(ROOT, 'infra/helm/podvigil');

/** Values are given as text, since how Helm reads YAML is part of what is tested. */
export function helm(args, values = '') {
  const home = temporaryFolder();
  return execute(tool('helm'), [...args, '-f', temporaryFile('values.yaml', values)], {
    env: { ...process.env, HELM_CACHE_HOME: home, HELM_CONFIG_HOME: home, HELM_DATA_HOME: home },
  });
}

export async function render(values, variables = {}, args = []) {
  const { stdout } = await helm(['template', 'podvigil', CHART, '-n', 'ops', ...args], values);
  const objects = loadAll(stdout).filter(Boolean);
  const { data } = objects.find(({ kind }) => kind === 'ConfigMap');
  return { objects, config: parseConfig(data['podvigil.yaml'], 'podvigil.yaml', { variables }) };
}

export const pools = (...lines) =>
  `config:\n  pools:\n${lines.map((line) => `    - { ${line} }\n`).join('')}`;
