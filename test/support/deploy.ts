import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { load } from 'js-yaml';
import { temporaryFolder } from './cli.ts';

export const execute = promisify(execFile);

export function temporaryFile(name, text) {
  const file = join(temporaryFolder(), name);
  writeFileSync(file, text);
  return file;
}

/** The control plane's kubeconfig, with another user's token. */
export function kubeconfigWith(plane, token) {
  const config = load(readFileSync(plane.kubeconfig, 'utf8'));
  config.users[0].user = { token };
  return temporaryFile('kubeconfig', JSON.stringify(config));
}

export async function kubeconfigOf(plane, namespace, serviceAccount) {
  const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${serviceAccount}/token`;
  return kubeconfigWith(plane, (await plane.kube('POST', path, { spec: {} })).status.token);
}
