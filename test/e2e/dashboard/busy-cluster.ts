import { expect } from 'vitest';
import { buildDashboard } from '../../../scripts/dashboard.mjs';
import { MINUTE } from '../../../shared/lib/time.ts';
import { startGitLab, TOKEN } from '../../support/ci-systems.ts';
import { jobsIn } from '../../support/jobs.ts';
import { ago, createKubelet, status, times } from '../../support/kubelet.ts';
import { startReceiver } from '../../support/receiver.ts';
import { newWorld } from '../../support/world.ts';

export const MARKUP = '<img src=x onerror=alert(1)><script>alert(2)</script>';
export const LOG = `${Array.from({ length: 60 }, (_, i) => `line ${i}`).join('\n')}
2026-03-01T10:00:00Z \u001b[31merror: ${MARKUP}\u202e
${'cleaning up\n'.repeat(3)}`;
export const PUBLIC_URL = 'https://podvigil.example.com';
export const TOKENS = { PODVIGIL_TOKEN: 'the-operator', PODVIGIL_CLIENT_TOKEN: 'the-client' };
const NO_GPU = 'nvidia-container-cli: initialization error: nvml error: driver/library version mismatch';

/** A service account that may read the pods of its own namespace. */
async function readerIn({ kube }, namespace) {
  const metadata = { name: 'reader' };
  const accounts = `/api/v1/namespaces/${namespace}/serviceaccounts`;
  const rbac = `/apis/rbac.authorization.k8s.io/v1/namespaces/${namespace}`;
  await kube('POST', accounts, { metadata });
  await kube('POST', `${rbac}/roles`, {
    metadata,
    rules: [{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }],
  });
  const subjects = [{ kind: 'ServiceAccount', namespace, ...metadata }];
  await kube('POST', `${rbac}/rolebindings`, { metadata, roleRef: { kind: 'Role', ...metadata }, subjects });
  return (await kube('POST', `${accounts}/reader/token`, { spec: { audiences: ['podvigil'] } })).status.token;
}

/** Some of every kind of trouble, buried under `crowd` idle nodes, as many old failures and twice as many completions. */
export async function busyCluster(crowd: number) {
  const [world, git, receiver] = await Promise.all([newWorld(), startGitLab(), startReceiver()]);
  const { kubelet, plane, clock } = world;
  const { namespace } = kubelet;
  const guests = await createKubelet(plane.kube);
  const guestToken = await readerIn(plane, guests.namespace);
  const pool = (app, more) => ({
    namespace,
    selector: `app=${app}`,
    container: 'runner',
    logTail: 0,
    ...more,
  });
  const job = { name: '{annotations.name}', url: '{annotations.url}' };
  const service = await world.start(
    {
      publicUrl: PUBLIC_URL,
      auth: { kubernetes: { audience: 'podvigil' } },
      pools: {
        runners: pool('runner', {
          namespace: [namespace, guests.namespace],
          work: 'pod',
          team: '{labels.team}',
          job,
          logTail: 100,
        }),
        old: pool('old', { reap: { failedAfter: '0' } }),
        reaped: pool('reaped', { reap: { mode: 'on', failedAfter: '1h' } }),
        builders: pool('builder', { port: 1234, maxLeasesPerPod: 1, holdDrains: '1h' }),
      },
      alerts: [{ name: 'ops', type: 'webhook', url: receiver.url, groupWait: '0', pools: ['runners'] }],
      ci: [
        {
          name: 'git',
          type: 'gitlab',
          url: git.url,
          token: TOKEN,
          projects: ['payments/**'],
          rerun: { mode: 'on', jobs: ['*'] },
        },
      ],
    },
    {
      assets: buildDashboard,
      variables: TOKENS,
      wrapCluster: (cluster) => ({ ...cluster, readLog: async () => LOG }),
    },
  );
  const api = async (line, body = undefined) =>
    (await service.api(line, body, { authorization: `Bearer ${TOKENS.PODVIGIL_TOKEN}` })).body;
  const get = (path) => api(`GET /v1/${path}`);
  const sees = (name, expected) =>
    expect.poll(() => get(`pods/${namespace}/${name}`)).toMatchObject(expected);
  const pod = (name, state, { labels = {}, node = kubelet.node, spec = {}, ...metadata } = {}) =>
    kubelet.create(name, state, { node, spec, metadata: { labels, ...metadata } });

  const [suspect, down, deadly, drained, flaky] = await Promise.all(
    ['z-suspect', 'z-down', 'z-deadly', 'z-drained', 'z-flaky'].map((name) => kubelet.addNode(name)),
  );
  const conditions = [status.condition('Ready', 'True'), status.condition('KernelDeadlock', 'True')];
  const jobs = jobsIn(world);
  const [first, refused] = await Promise.all([
    jobs.create('nightly'),
    jobs.create('over-quota'),
    jobs.create('parked', { suspend: true }),
  ]);
  const ownerReferences = [
    { apiVersion: 'batch/v1', kind: 'Job', name: 'nightly', uid: first.metadata.uid, controller: true },
  ];
  const evicted = git.add('unit-tests', `${namespace}/evicted`, { status: 'failed' });
  const hungry = status.failed({ code: 137, reason: 'OOMKilled' });
  const longReady = {
    ...status.ready(),
    conditions: [status.condition('Ready', 'True', { lastTransitionTime: ago(30 * MINUTE) })],
  };
  await Promise.all([
    times(Math.min(crowd, 200), (i) => kubelet.addNode(`idle-${i}`), 4),
    times(crowd, (i) => pod(`old-${i}`, status.failed(), { labels: { app: 'old' } }), 4),
    times(
      2 * crowd,
      (i) => pod(`done-${i}`, status.succeeded()).then(() => i % 2 && kubelet.delete(`done-${i}`)),
      4,
    ),
    times(3, (i) =>
      pod(`no-gpu-${i}`, status.failed({ code: 128, reason: 'StartError', message: NO_GPU }), {
        node: deadly,
      }),
    ),
    times(5, (i) =>
      pod(`builder-${i}`, status.ready(), {
        labels: { app: 'builder' },
        node: i < 4 ? drained : kubelet.node,
        spec: { restartPolicy: 'Always' },
      }),
    ),
    pod('z-next', status.failed(), { labels: { app: 'reaped' } }),
    pod('came-back', longReady, { node: flaky }),
    pod('z-stuck', status.waiting('InvalidImageName', 'no such name')),
    pod('nightly-a', status.failed(), { ownerReferences }),
    pod('hungry-a', hungry, { labels: { team: 'vision' } }),
    pod('hungry-b', hungry, { labels: { team: 'speech' } }),
    pod('hostile', status.failed({ message: `${MARKUP}\u202e${'w'.repeat(300)}` }), {
      labels: { team: 'vision' },
      annotations: { name: MARKUP, url: 'javascript:alert(3)' },
    }),
    pod('evicted', status.disrupted(status.failed({ code: 143 }), 'EvictionByEvictionAPI'), {
      labels: { team: 'payments' },
      annotations: { name: evicted.name, url: evicted.web_url },
    }),
    guests.create('guest', hungry),
    plane.kube('PATCH', `/api/v1/nodes/${suspect}/status`, { status: { conditions } }),
    kubelet.patchNode(suspect, { spec: { unschedulable: true } }),
    kubelet.setNodeReady(down, 'False'),
    plane.kube('POST', `/apis/policy/v1/namespaces/${namespace}/poddisruptionbudgets`, {
      metadata: { name: 'busy' },
      spec: { maxUnavailable: 0, selector: { matchLabels: { 'podvigil.dev/busy': 'true' } } },
    }),
    plane.kube('POST', `/api/v1/namespaces/${namespace}/events`, {
      metadata: { name: 'refused' },
      involvedObject: {
        apiVersion: 'batch/v1',
        kind: 'Job',
        namespace,
        name: 'over-quota',
        uid: refused.metadata.uid,
      },
      reason: 'FailedCreate',
      message: 'Error creating: pods "over-quota-x" is forbidden: exceeded quota: q, requested: cpu=2',
      lastTimestamp: ago(),
    }),
  ]);

  await sees('came-back', { state: 'ready' });
  await kubelet.setNodeReady(flaky, 'Unknown', 10 * MINUTE);
  await sees('came-back', { state: 'lost' });
  const recoveredAt = clock.now();
  await kubelet.setNodeReady(flaky, 'True');
  await sees('came-back', { state: 'ready' });
  await sees('hungry-b', { state: 'failed' });
  await kubelet.delete('hungry-b');
  await plane.kube('DELETE', `${jobs.path}/nightly`, { propagationPolicy: 'Background' });
  await jobs.create('nightly', { suspend: true });

  // All are leased. Of the four on a node that is being drained, one fails and one is being deleted.
  for (const i of [0, 1, 2, 3, 4]) {
    await sees(`builder-${i}`, { state: 'ready' });
    await api('POST /v1/pools/builders/leases', { pod: `builder-${i}`, holder: `build ${i}`, ttl: '1h' });
    await sees(`builder-${i}`, { labels: { 'podvigil.dev/busy': 'true' } });
  }
  await kubelet.set('builder-2', status.failed());
  await kubelet.delete('builder-3', 3600);
  await kubelet.patchNode(drained, { spec: { unschedulable: true } });
  await api('POST /v1/pools/builders/leases', { holder: 'next', wait: '1ms', ticketTtl: '5m' });

  const settled = (read) => clock.poll(read, 100);
  await settled(() => get('pools?placeholders=true')).toMatchObject({
    pools: [
      {
        counts: {
          succeeded: crowd,
          failed: 8,
          stuck: 1,
          starting: 1,
          ready: 1,
          terminating: 0,
          gone: Math.min(1000, crowd + 1),
        },
      },
      { counts: { failed: crowd } },
      { counts: { failed: 1 } },
      { counts: { ready: 3, failed: 1, terminating: 1 } },
    ],
  });
  await settled(() => get('nodes?trouble=true')).toMatchObject({ total: 2 });
  await settled(() => get('history/deaths')).toMatchObject({ reruns: 1 });
  await settled(() => get('incidents?cause=oom-killed')).toMatchObject({ incidents: { length: 3 } });
  await settled(() => git.comments).toHaveLength(1);
  return { url: service.url, crowd, namespace, guests, guestToken, git, receiver, recoveredAt, get };
}
