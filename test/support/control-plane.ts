import { execFile } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { open, readBody } from '../../shared/adapters/kubernetes/http.ts';
import { findCluster } from '../../shared/adapters/kubernetes/kubeconfig.ts';
import { ROOT, tool } from './tools.ts';

export const hasCluster = Boolean(tool('etcd') && tool('kube-apiserver'));

/** A plain client with the administrator's rights: `kube('POST', '/api/v1/namespaces', body)`. */
export function kubeClient(kubeconfig) {
  const { connect } = findCluster({ kubeconfig }, {});
  return async (method, path, body = undefined) =>
    JSON.parse(await readBody(await open(connect, { method, path, body, timeoutMs: 60_000 })));
}

function script(args, env = {}) {
  const PATH = [dirname(tool('etcd')), dirname(tool('kube-apiserver')), process.env.PATH].join(delimiter);
  return promisify(execFile)('bash', [join(ROOT, 'test/support/control-plane.sh'), ...args], {
    env: { ...process.env, PATH, ETCD_UNSAFE_NO_FSYNC: 'true', ...env },
  });
}

export async function stopControlPlane(folder) {
  await script(['down', folder]);
  rmSync(folder, { recursive: true, force: true });
}

/**
 * A real etcd and kube-apiserver on loopback, with no kubelet. `full` adds the controller manager and the scheduler.
 * One that already runs in `folder` is used again.
 */
export async function startControlPlane({
  full = false,
  env = {},
  folder = mkdtempSync(join(tmpdir(), 'podvigil-cluster-')),
} = {}) {
  if (!existsSync(join(folder, 'kube-apiserver.pid')))
    await script(['up', folder, ...(full ? ['--full'] : [])], env);
  const kubeconfig = join(folder, 'kubeconfig');
  return {
    folder,
    kubeconfig,
    server: readFileSync(join(folder, 'server'), 'utf8').trim(),
    kube: kubeClient(kubeconfig),
    restartApiServer: () => script(['restart-apiserver', folder], env),
    snapshot: () => script(['snapshot', folder], env),
    restore: () => script(['restore', folder], env),
    stop: () => stopControlPlane(folder),
  };
}

let full: ReturnType<typeof startControlPlane> | undefined;

/** With the controllers, which keep a machine busy, so it lasts only for one file. */
export function fullPlane() {
  full ??= startControlPlane({ full: true });
  return full;
}

export async function stopFullPlane() {
  await (await full)?.stop();
  full = undefined;
}

const CRDS = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';

/** Installs a CRD that takes any fields. Returns the function that removes it, and waits until it has gone. */
export async function installCrd({ kube }, group, kind, version = 'v1') {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = [{ name: version, served: true, storage: true, schema }];
  await kube('POST', CRDS, {
    metadata: { name: `${plural}.${group}` },
    spec: { group, scope: 'Namespaced', names: { kind, plural }, versions },
  });
  const exists = (path) => kube('GET', path).then(Boolean, () => false);
  while (!(await exists(`/apis/${group}/${version}/${plural}`))) await sleep(50);
  return async () => {
    await kube('DELETE', `${CRDS}/${plural}.${group}`);
    while (await exists(`${CRDS}/${plural}.${group}`)) await sleep(50);
  };
}
