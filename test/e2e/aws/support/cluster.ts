import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { dump, load, loadAll } from 'js-yaml';
import { ROOT } from '../../../support/tools.ts';

const RBAC = '/apis/rbac.authorization.k8s.io/v1';
const PATHS = {
  Namespace: '/api/v1/namespaces',
  ServiceAccount: '/api/v1/namespaces/podvigil/serviceaccounts',
  ClusterRole: `${RBAC}/clusterroles`,
  ClusterRoleBinding: `${RBAC}/clusterrolebindings`,
};

/** Follows docs/aws.md: applies rbac.yaml, allows reaping in `ci`, and returns the ServiceAccount's kubeconfig. */
export async function grantAccess({ kube, kubeconfig }) {
  for (const document of loadAll(readFileSync(join(ROOT, 'infra/aws/rbac.yaml'), 'utf8')))
    await kube('POST', PATHS[document.kind], document);
  await kube('POST', PATHS.Namespace, { metadata: { name: 'ci' } });
  await kube('POST', `${RBAC}/namespaces/ci/rolebindings`, {
    metadata: { name: 'podvigil-reap' },
    roleRef: { kind: 'ClusterRole', name: 'podvigil-reap' },
    subjects: [{ kind: 'ServiceAccount', name: 'lambda', namespace: 'podvigil' }],
  });
  const { token } = (await kube('POST', `${PATHS.ServiceAccount}/lambda/token`, { spec: {} })).status;
  const config = load(readFileSync(kubeconfig, 'utf8'));
  config.users[0].user = { token };
  return { token, kubeconfig: dump(config) };
}

const PODS = '/api/v1/namespaces/ci/pods';

function setStatus(kube, name, phase, state) {
  const ready = phase === 'Running';
  return kube('PATCH', `${PODS}/${name}/status`, {
    status: {
      phase,
      podIP: '10.0.0.7',
      conditions: [{ type: 'Ready', status: ready ? 'True' : 'False' }],
      containerStatuses: [{ name: 'runner', image: 'runner', imageID: '', restartCount: 0, ready, state }],
    },
  });
}

export async function startPod(kube, name, nodeName = undefined) {
  await kube('POST', PODS, {
    metadata: { name, labels: { app: 'runner' } },
    spec: { nodeName, restartPolicy: 'Never', containers: [{ name: 'runner', image: 'runner' }] },
  });
  await setStatus(kube, name, 'Running', { running: { startedAt: new Date().toISOString() } });
}

export const failPod = (kube, name) =>
  setStatus(kube, name, 'Failed', {
    running: null,
    terminated: { exitCode: 3, reason: 'Error', finishedAt: new Date().toISOString() },
  });

export const podNames = async (kube) => (await kube('GET', PODS)).items.map(({ metadata }) => metadata.name);
