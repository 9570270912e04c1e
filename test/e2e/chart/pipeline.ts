import { join } from 'node:path';
import { expect } from 'vitest';
import { startListening, temporaryFolder } from '../../support/cli.ts';
import { kubeClient } from '../../support/control-plane.ts';
import { kubeconfigOf, temporaryFile } from '../../support/deploy.ts';
import { createKubelet, status } from '../../support/kubelet.ts';
import { serveLogs } from '../../support/kubelet-logs.ts';
import { startReceiver } from '../../support/receiver.ts';
import { newWorld } from '../../support/world.ts';
import { CHART, helm, pools } from './helm.ts';

/** Plays the kubelet: runs the container's arguments and environment as a process, with its account's token. */
async function runContainer(plane, namespace, pod, secret) {
  const [{ args, env, envFrom, volumeMounts }] = pod.containers;
  const { data } = await plane.kube(
    'GET',
    `/api/v1/namespaces/${namespace}/configmaps/${pod.volumes[0].configMap.name}`,
  );
  const folders = {
    config: join(temporaryFile(...Object.entries(data)[0]), '..'),
    data: temporaryFolder(),
  };
  const mounted = (arg) =>
    volumeMounts.reduce(
      (text, { name, mountPath }) => text.replace(`=${mountPath}`, `=${folders[name]}`),
      arg,
    );
  const variables = env.map(({ name, value, valueFrom }) => [
    name,
    value ?? secret[valueFrom.secretKeyRef.key],
  ]);
  expect(envFrom).toEqual([{ secretRef: { name: 'podvigil' } }]);
  return startListening([...args.map(mounted), '--host', '127.0.0.1'], {
    env: {
      ...secret,
      ...Object.fromEntries(variables),
      KUBECONFIG: await kubeconfigOf(plane, namespace, pod.serviceAccountName),
    },
  });
}

/** Installs the chart, and takes pods through the whole pipeline with its ServiceAccount's token and no more. */
export async function checkPipeline(backend, kind, replicas) {
  const { plane, kubelet: ci, env: stack } = await newWorld(backend);
  const [watched, hook] = await Promise.all([createKubelet(plane.kube), startReceiver()]);
  await serveLogs(plane, ci.node, 'no space left on device\n');
  const home = `ops-${ci.namespace}`;
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  await plane.kube('POST', '/api/v1/namespaces', { metadata: { name: home, labels } });
  await helm(
    ['install', 'podvigil', CHART, '-n', home, '--kubeconfig', plane.kubeconfig],
    `
backend: ${backend}
replicas: ${replicas}
aws:
  region: us-east-1
  table: ${stack.PODVIGIL_TABLE}
  observationsQueueUrl: ${stack.PODVIGIL_OBSERVATIONS_QUEUE_URL}
  reapQueueUrl: ${stack.PODVIGIL_REAP_QUEUE_URL}
  alertsQueueUrl: ${stack.PODVIGIL_ALERTS_QUEUE_URL}
nodeSelector: { kubernetes.io/os: linux }
tolerations: [{ key: system, operator: Exists }]
env: [{ name: TZ, value: UTC }]
${pools(
  `name: runners, namespace: ${ci.namespace}, selector: app=runner, protect: true, holdDrains: 1h, reap: { mode: on, failedAfter: 0 }`,
  `name: others, namespace: ${watched.namespace}`,
)}
  alerts:
    - { name: ops, type: webhook, per: pod, url: "\${OPS_URL}" }`,
  );

  // A workload is stored unchecked; it is its pod that the restricted standard would turn away.
  const { spec } = await plane.kube('GET', `/apis/apps/v1/namespaces/${home}/${kind}/podvigil`);
  const pod = spec.template.spec;
  const claims = (spec.volumeClaimTemplates ?? []).map(({ metadata: { name } }) => ({
    name,
    persistentVolumeClaim: { claimName: name },
  }));
  await plane.kube('POST', `/api/v1/namespaces/${home}/pods`, {
    metadata: { name: 'podvigil-0' },
    spec: { ...pod, volumes: [...pod.volumes, ...claims] },
  });
  const [{ securityContext, startupProbe }] = pod.containers;
  expect(securityContext.readOnlyRootFilesystem).toBe(true);
  const service = await plane.kube('GET', `/api/v1/namespaces/${home}/services/podvigil`);
  expect(spec.template.metadata.labels).toMatchObject(service.spec.selector);

  const secret = { PODVIGIL_TOKEN: 'operator', OPS_URL: hook.url };
  const running = await Promise.all(
    Array.from({ length: spec.replicas }, () => runContainer(plane, home, pod, secret)),
  );
  const passes = async ({ httpGet }) => (await running[0].api(`GET ${httpGet.path}`)).status === 200;
  await expect.poll(() => passes(startupProbe)).toBe(true);
  const api = (line, body) => running.at(-1).api(line, body, { authorization: 'Bearer operator' });

  await ci.create('live', status.ready());
  expect((await api('GET /v1/pools/runners/select?wait=20s')).body).toMatchObject({
    pod: { name: 'live' },
    confirmed: true,
  });
  const lease = (await api('POST /v1/pools/runners/leases', {})).body;
  const annotations = async () => (await ci.get('live')).metadata.annotations ?? {};
  await expect.poll(annotations).toMatchObject({ 'karpenter.sh/do-not-disrupt': 'true' });
  const evict = () =>
    plane.kube('POST', `${ci.pods}/live/eviction?dryRun=All`, {
      apiVersion: 'policy/v1',
      kind: 'Eviction',
      metadata: { name: 'live' },
    });
  await expect(evict()).rejects.toMatchObject({ status: 429 });
  await api(`DELETE /v1/leases/${lease.id}`);
  await expect.poll(annotations).toEqual({});
  await evict();

  await Promise.all([ci.create('dead', status.failed()), watched.create('kept', status.failed())]);
  await expect.poll(ci.names).toEqual(['live']);
  await expect
    .poll(async () => (await api(`GET /v1/pods/${ci.namespace}/dead`)).body)
    .toMatchObject({ reap: { decision: 'reaped' }, logTail: expect.stringContaining('no space left') });
  await expect.poll(ci.events).toMatchObject([{ involvedObject: { name: 'dead' } }]);
  await expect.poll(() => hook.ofType('pod.failed').map(({ data }) => data.name)).toContain('kept');
  for (const { stderr } of running) expect(stderr).not.toMatch(/forbidden|answered 403/i);

  const asPodvigil = kubeClient(await kubeconfigOf(plane, home, pod.serviceAccountName));
  for (const call of [
    ['DELETE', `${watched.pods}/kept`],
    ['PATCH', `${watched.pods}/kept`, { metadata: { labels: { a: 'b' } } }],
    ['DELETE', `/api/v1/namespaces/${home}/pods/podvigil-0`],
    ['DELETE', `/api/v1/nodes/${ci.node}`],
    ['GET', `/api/v1/namespaces/${home}/secrets`],
    ['GET', '/api/v1/pods'],
  ])
    await expect(asPodvigil(...call), call.join(' ')).rejects.toMatchObject({ status: 403 });

  return { plane, api, passes, container: pod.containers[0] };
}
