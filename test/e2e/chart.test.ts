import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { load, loadAll } from 'js-yaml';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { rightsFor } from '../../cli/commands/doctor/rights.ts';
import { parseConfig } from '../../shared/config/load.ts';
import { VERSION } from '../../shared/lib/version.ts';
import { createAwsStack } from '../support/aws-stand-ins.ts';
import { makeCertificates } from '../support/certificates.ts';
import { startListening, temporaryFolder } from '../support/cli.ts';
import { hasCluster, kubeClient, startControlPlane } from '../support/control-plane.ts';
import { execute, kubeconfigOf, temporaryFile } from '../support/deploy.ts';
import { statusOf } from '../support/gateway.ts';
import { createKubelet, status } from '../support/kubelet.ts';
import { serveLogs } from '../support/kubelet-logs.ts';
import { startReceiver } from '../support/receiver.ts';
import { ROOT, tool } from '../support/tools.ts';

const CHART = join(ROOT, 'infra/helm/podvigil');
const AWS = `
backend: aws
replicas: 3
aws: { region: us-east-1, table: t, observationsQueueUrl: o, reapQueueUrl: r, alertsQueueUrl: a }`;

/** Values are given as text, since how Helm reads YAML is part of what is tested. */
function helm(args, values = '') {
  const home = temporaryFolder();
  return execute(tool('helm'), [...args, '-f', temporaryFile('values.yaml', values)], {
    env: { ...process.env, HELM_CACHE_HOME: home, HELM_CONFIG_HOME: home, HELM_DATA_HOME: home },
  });
}

async function render(values, variables = {}) {
  const { stdout } = await helm(['template', 'podvigil', CHART, '-n', 'ops'], values);
  const objects = loadAll(stdout).filter(Boolean);
  const { data } = objects.find(({ kind }) => kind === 'ConfigMap');
  return { objects, config: parseConfig(data['podvigil.yaml'], 'podvigil.yaml', { variables }) };
}

const pools = (...lines) => `config:\n  pools:\n${lines.map((line) => `    - { ${line} }\n`).join('')}`;

describe.skipIf(!tool('helm'))('the chart', () => {
  test('it passes helm lint on either backend, and installs this version', async () => {
    for (const values of ['', AWS])
      expect((await helm(['lint', '--strict', CHART], values)).stdout).toContain('0 chart(s) failed');
    expect(load(readFileSync(join(CHART, 'Chart.yaml'), 'utf8')).appVersion).toBe(VERSION);
  });

  test('on postgres, replicas are spread, replaced one by one, and held by a budget', async () => {
    const { objects } = await render('{ backend: postgres, replicas: 3 }');
    const specOf = (wanted) => objects.find(({ kind }) => kind === wanted).spec;
    const { selector, strategy, template } = specOf('Deployment');
    expect(strategy.rollingUpdate.maxUnavailable).toBe(0);
    expect(template.spec.topologySpreadConstraints).toMatchObject([
      { labelSelector: selector },
      { labelSelector: selector },
    ]);
    expect(template.spec.containers[0].env.map(({ name }) => name)).toContain('PODVIGIL_DATABASE_URL');
    expect(specOf('PodDisruptionBudget')).toMatchObject({ maxUnavailable: 1, selector });
    expect((await render('backend: postgres')).objects.map(({ kind }) => kind)).not.toContain(
      'PodDisruptionBudget',
    );
  });

  test('pools keep their order, and a bare on or off is a mode', async () => {
    const { config } = await render(
      pools(
        'name: zebra, namespace: ci, selector: "!a", reap: { mode: on, failedAfter: 0 }',
        'name: 20241231, namespace: ci, reap: { mode: off }',
        'name: apple, namespace: "*"',
      ),
    );
    expect(config.pools.map(({ name, reap }) => [name, reap.mode])).toEqual([
      ['zebra', 'on'],
      ['20241231', 'off'],
      ['apple', 'dry-run'],
    ]);
  });

  test.for([
    ['no values', ''],
    [
      'pools that differ',
      pools(
        'name: a, namespace: [ci, "123"], selector: a, reap: { mode: on }',
        'name: b, namespace: ci, selector: b, reap: { mode: "on" }, logTail: 0',
        'name: c, namespace: train, protect: true, explainOnOwner: true, logTail: 0, reap: { mode: off }',
        'name: d, namespace: default, protect: false, reap: { mode: dry-run }, logTail: 5',
      ),
    ],
    [
      'pools that hold drains',
      pools(
        'name: a, namespace: [ci, cd], selector: a, holdDrains: 1h',
        'name: b, namespace: ci, selector: b, protect: true',
        'name: c, namespace: train, holdDrains: 0s',
      ),
    ],
    ['holding drains everywhere', pools('name: a, namespace: "*", holdDrains: 30m')],
    [
      'watching everywhere and reaping in one place',
      pools('name: a, namespace: ci, selector: a, reap: { mode: on }', 'name: b, namespace: "*"'),
    ],
    [
      'reaping everywhere',
      pools(
        'name: a, namespace: ci, protect: true',
        'name: b, namespace: "*", preset: arc, reap: { mode: on }',
      ),
    ],
  ])('it grants exactly what doctor asks for: %s', async ([, values]) => {
    const { objects, config } = await render(values);
    const granted = objects.flatMap(({ rules = [], metadata: { namespace } }) =>
      rules.flatMap(({ verbs, apiGroups, resources }) =>
        verbs.map((verb) => `${verb} ${resources}.${apiGroups} ${namespace}`),
      ),
    );
    expect(granted.sort()).toEqual(
      rightsFor(config)
        .map(({ verb, resource, group = '', namespace }) => `${verb} ${resource}.${group} ${namespace}`)
        .sort(),
    );
  });

  test('a changed config restarts the pod only for a new cluster name', async () => {
    const podOf = async (values) =>
      (await render(values)).objects.find(({ spec }) => spec?.template).spec.template;
    const pod = await podOf('');
    expect(pod.spec.containers[0].args).toContain('--watch-config');
    expect(await podOf(pools('name: a, namespace: ci'))).toEqual(pod);
    expect(await podOf('config: { cluster: prod }')).not.toEqual(pod);
  });

  test('variables, empty sections and values that an older release lacked pass', async () => {
    const { config, objects } = await render(
      `${pools('name: a, namespace: ci, port: "${N}", lostAfter: "${N}m", preset: "${P}", reap: null')}
  alerts:
  reaper: { maxPerMinute: "\${N}" }
serviceMonitor: null
prometheusRule: null`,
      { N: '7', P: 'arc' },
    );
    expect(config.pools).toMatchObject([{ port: 7, lostAfter: 420_000, preset: 'arc' }]);
    expect(objects.filter(({ apiVersion }) => apiVersion.startsWith('monitoring'))).toEqual([]);
  });

  // A null takes the key away, as --reuse-values does with one that the last release lacked.
  test.for([
    ['readOwners: false', false],
    ['readOwners: null', true],
  ])('with %j it may read owners or not', async ([values, reads]) => {
    const { objects } = await render(values);
    const resources = objects.flatMap(({ rules = [] }) => rules.flatMap((rule) => rule.resources));
    for (const owner of ['jobs', 'workloads', 'ephemeralrunners'])
      expect(resources.includes(owner)).toBe(reads);
  });

  test.for([
    ['', ['cd', 'ci']],
    ['createBudgets: null', ['cd', 'ci']],
    ['createBudgets: false', []],
  ])('with %j it makes one budget in each of %j', async ([values, namespaces]) => {
    const { objects } = await render(
      `${pools(
        'name: a, namespace: [ci, cd], selector: a, holdDrains: 1h',
        'name: b, namespace: ci, selector: b, holdDrains: 1h30m',
        'name: c, namespace: train, holdDrains: 0, protect: true',
        'name: d, namespace: "*", holdDrains: 1h',
      )}${values}`,
    );
    const budgets = objects.filter(({ kind }) => kind === 'PodDisruptionBudget');
    expect(budgets.map(({ metadata }) => metadata.namespace).sort()).toEqual(namespaces);
  });

  test.for([
    ['replicas: 2', 'runs one replica'],
    ['replica: 2', 'replica'],
    ['gateways: [{ pool: nope, trustedNetwork: true }]', 'no pool named nope'],
    ['gateways: [{ pool: default }]', 'tlsSecret'],
    ['gateways: [{ pool: default, tlsSecret: a }, { pool: default, tlsSecret: b }]', 'another gateway'],
    ['gateways: [{ pool: default, tlsSecret: a, name: A_B }]', 'gateways[0].name'],
    ['gateways: [{ pool: default, tlsSecret: a, allowFrom: [] }]', 'allowFrom'],
    ['backend: aws', 'needs aws.region'],
    ['config: { pools: { a: { namespace: ci } } }', 'must be a list'],
    [pools('namespace: ci'), 'needs a name'],
    [pools('name: a, namespace: ci', 'name: a, namespace: cd'), 'another pool is named a'],
    [pools('name: a'), 'pools[0].namespace'],
    [pools('name: a, namespace: [ci, "*"]'), 'pools[0].namespace'],
    [pools('name: a, namespace: "${NS}"'), 'pools[0].namespace'],
    [pools('name: a, namespace: ci, reap: on'), 'reap must be a map'],
    [pools('name: a, namespace: ci, reap: { mode: "${MODE}" }'), 'reap.mode'],
    [pools('name: a, namespace: ci, protect: "false"'), 'protect'],
    [pools('name: a, namespace: ci, explainOnOwner: "${ON}"'), 'explainOnOwner'],
    [pools('name: a, namespace: ci, holdDrains: "${HOLD}"'), 'holdDrains'],
    [pools('name: a, namespace: ci, holdDrains: true'), 'holdDrains'],
    ['config: { alerts: [{ name: a, type: slack, url: "https://chat.example/T0" }] }', 'alerts[0].url'],
    ['config: { alerts: [{ name: a, type: webhook, url: "https://a:b@x.example" }] }', 'alerts[0].url'],
    ['config: { alerts: [{ name: a, type: pagerduty, routingKey: abc }] }', 'alerts[0].routingKey'],
    [pools('name: a, namespace: ci, selecter: a'), 'selecter'],
    [pools('name: a, namespace: ci, reap: { failedAfter: 5 minutes }'), 'failedAfter'],
    [pools('name: a, namespace: ci, preset: buildx, reap: { mode: on }'), 'needs a selector'],
    ['config: { alerts: [{ name: a, type: slak, url: "${URL}" }] }', 'type'],
    ['config: { alerts: [{ name: a, type: slack }] }', 'a slack sink needs this'],
    ['config: { alerts: [{ name: a, type: slack, url: "${URL}", pools: [b] }] }', 'there is no pool b'],
  ])('it refuses %j', async ([values, reason]) => {
    await expect(render(values)).rejects.toMatchObject({ stderr: expect.stringContaining(reason) });
  });
});

describe.skipIf(!tool('helm') || !hasCluster)('the chart on a real API server', () => {
  let plane: Awaited<ReturnType<typeof startControlPlane>>;

  beforeAll(async () => {
    plane = await startControlPlane();
    return plane.stop;
  });

  /** Plays the kubelet: runs the container's arguments and environment as a process, with its account's token. */
  async function runContainer(namespace, pod, secret) {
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

  test('an upgrade adds gateways, whose pods only their own objects select, and whose arguments run', async () => {
    const { namespace } = await createKubelet(plane.kube);
    const release = (args, values) =>
      helm([...args, 'podvigil', CHART, '-n', namespace, '--kubeconfig', plane.kubeconfig], values);
    const list = async (group, kind) =>
      (await plane.kube('GET', `${group}/namespaces/${namespace}/${kind}`)).items;
    await release(
      ['install'],
      `gateways: null\n${pools(`name: a, namespace: ${namespace}, preset: buildx`)}`,
    );
    expect(await list('/apis/apps/v1', 'deployments')).toEqual([]);
    await release(
      ['upgrade', '--reuse-values'],
      `gateways:
        - { pool: a, keyFrom: sni, wait: 20m, tlsSecret: outer, podTlsSecret: inner, allowFrom: [{ podSelector: {} }] }
        - { pool: a, name: open, trustedNetwork: true, replicas: 1, service: { port: 99 }, args: [--key=k] }`,
    );

    const deployments = await list('/apis/apps/v1', 'deployments');
    const workloads = [...(await list('/apis/apps/v1', 'statefulsets')), ...deployments];
    const selecting = [
      ...workloads,
      ...(await list('/api/v1', 'services')),
      ...(await list('/apis/policy/v1', 'poddisruptionbudgets')),
      ...(await list('/apis/networking.k8s.io/v1', 'networkpolicies')),
    ];
    expect(selecting).toHaveLength(3 + 3 + 2 + 1);
    for (const { metadata, spec } of selecting) {
      const selector = spec.podSelector ?? spec.selector;
      const selected = workloads.filter((each) =>
        Object.entries(selector.matchLabels ?? selector).every(
          ([key, value]) => each.spec.template.metadata.labels[key] === value,
        ),
      );
      expect(selected.map((each) => each.metadata.name)).toEqual([metadata.name]);
    }

    const secret = makeCertificates().gateway.folder;
    for (const { spec } of deployments) {
      const [{ args, volumeMounts = [], readinessProbe, livenessProbe }] = spec.template.spec.containers;
      const mounted = (arg) =>
        volumeMounts.reduce((text, { mountPath }) => text.replace(`=${mountPath}/`, `=${secret}/`), arg);
      const local = ['--host=127.0.0.1', '--status-port=0', '--url=http://127.0.0.1:9'];
      const status = await statusOf(await startListening([...args.map(mounted), ...local]));
      for (const { httpGet } of [readinessProbe, livenessProbe])
        expect((await status(`GET ${httpGet.path}`)).status).toBe(200);
    }
  });

  test('an upgrade with --reuse-values adds the budget, and a second release cannot add another', async () => {
    const { namespace } = await createKubelet(plane.kube);
    const release = (args, values) =>
      helm([...args, CHART, '-n', namespace, '--kubeconfig', plane.kubeconfig], values);
    const holding = pools(`name: a, namespace: ${namespace}, holdDrains: 1h`);
    await release(['install', 'first'], '');
    const { stdout } = await release(
      ['upgrade', '--reuse-values', 'first'],
      `${holding}    - { name: b, namespace: "*", holdDrains: 1h }`,
    );
    expect(stdout).toContain('kubectl -n NAMESPACE create poddisruptionbudget podvigil-busy');
    await expect(release(['install', 'second'], holding)).rejects.toMatchObject({
      stderr: expect.stringContaining('podvigil-busy'),
    });
    const { items } = await plane.kube('GET', `/apis/policy/v1/namespaces/${namespace}/poddisruptionbudgets`);
    expect(items).toHaveLength(1);
  });

  test.for([
    ['embedded', 'statefulsets', 1],
    ['aws', 'deployments', 2],
  ])(
    "the pipeline works with the ServiceAccount's token and no more: %s",
    async ([backend, kind, replicas]) => {
      const [ci, watched, hook] = await Promise.all([
        createKubelet(plane.kube),
        createKubelet(plane.kube),
        startReceiver(),
      ]);
      await serveLogs(plane, ci.node, 'no space left on device\n');
      const home = `ops-${backend}`;
      const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
      await plane.kube('POST', '/api/v1/namespaces', { metadata: { name: home, labels } });
      const stack = await createAwsStack();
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
      const [{ securityContext, startupProbe, readinessProbe, livenessProbe }] = pod.containers;
      expect(securityContext.readOnlyRootFilesystem).toBe(true);
      const service = await plane.kube('GET', `/api/v1/namespaces/${home}/services/podvigil`);
      expect(spec.template.metadata.labels).toMatchObject(service.spec.selector);

      const secret = { PODVIGIL_TOKEN: 'operator', OPS_URL: hook.url };
      const running = await Promise.all(
        Array.from({ length: spec.replicas }, () => runContainer(home, pod, secret)),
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

      if (backend === 'aws') return;
      // The pod must stay in its Service while the API server is away.
      const apiServer = Number(readFileSync(join(plane.folder, 'kube-apiserver.pid'), 'utf8'));
      process.kill(apiServer, 'SIGKILL');
      onTestFinished(() => plane.restartApiServer());
      await expect.poll(() => passes(startupProbe)).toBe(false);
      expect([await passes(readinessProbe), await passes(livenessProbe)]).toEqual([true, true]);
      expect((await api('GET /v1/pools/runners/select')).body).toMatchObject({ confirmed: false });
    },
  );
});
