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

async function render(values, variables = {}, args = []) {
  const { stdout } = await helm(['template', 'podvigil', CHART, '-n', 'ops', ...args], values);
  const objects = loadAll(stdout).filter(Boolean);
  const { data } = objects.find(({ kind }) => kind === 'ConfigMap');
  return { objects, config: parseConfig(data['podvigil.yaml'], 'podvigil.yaml', { variables }) };
}

const grantedBy = (objects) =>
  objects
    .filter(({ metadata }) => !/:(reader|user|operator)$/.test(metadata.name))
    .flatMap(({ rules = [], metadata: { namespace } }) =>
      rules.flatMap(({ verbs, apiGroups, resources }) =>
        verbs.map((verb) => `${verb} ${resources}.${apiGroups} ${namespace}`),
      ),
    )
    .sort();
const neededBy = (config) =>
  rightsFor(config)
    .map(({ verb, resource, group = '', namespace }) => `${verb} ${resource}.${group} ${namespace}`)
    .sort();

const setFile = (text) => ['--set-file', `configFile=${temporaryFile('podvigil.yaml', text)}`];

const pools = (...lines) => `config:\n  pools:\n${lines.map((line) => `    - { ${line} }\n`).join('')}`;

describe.skipIf(!tool('helm'))('the chart', () => {
  test('it passes helm lint on either backend, and installs this version', async () => {
    for (const values of ['', AWS])
      expect((await helm(['lint', '--strict', CHART], values)).stdout).toContain('0 chart(s) failed');
    const chart = load(readFileSync(join(CHART, 'Chart.yaml'), 'utf8'));
    expect(chart).toMatchObject({ version: VERSION, appVersion: VERSION });
    const { objects } = await render('gateways: [{ pool: default, trustedNetwork: true }]');
    const images = objects.flatMap(({ spec }) => spec?.template?.spec.containers[0].image ?? []);
    expect(images).toEqual([`podvigil:${VERSION}`, `podvigil:${VERSION}`]);
  });

  test('on postgres, replicas are spread, replaced one by one, and held by a budget', async () => {
    const { objects } = await render('{ backend: postgres, replicas: 3, databaseCaSecret: rds }');
    const specOf = (wanted) => objects.find(({ kind }) => kind === wanted).spec;
    const { selector, strategy, template } = specOf('Deployment');
    expect(strategy.rollingUpdate.maxUnavailable).toBe(0);
    expect(template.spec.topologySpreadConstraints).toMatchObject([
      { labelSelector: selector },
      { labelSelector: selector },
    ]);
    expect(template.spec.containers[0].env.map(({ name }) => name)).toContain('PODVIGIL_DATABASE_URL');
    const { name } = template.spec.volumes.find(({ secret }) => secret?.secretName === 'rds');
    expect(template.spec.containers[0].volumeMounts).toContainEqual({
      name,
      mountPath: '/etc/podvigil-database',
      readOnly: true,
    });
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

  test("a CI system's token comes from the Secret, and its bare on is a mode", async () => {
    const system =
      '{ name: a, type: github, token: "${T}", projects: [a/b], rerun: { mode: on, jobs: [test] } }';
    const { config } = await render(`config: { ci: [${system}] }`, { T: 'abc' });
    expect(config.ci).toMatchObject([{ token: 'abc', rerun: { mode: 'on' } }]);
  });

  test.for([
    ['ci-runners.yaml', (text) => text],
    ['podvigil.yaml', (text) => `\ufeff${text}auth: { kubernetes: {} } # É\n`.replaceAll('\n', '\r\n')],
  ])('examples/%s means to the chart what it means to serve', async ([name, save]) => {
    const text = save(readFileSync(join(ROOT, 'examples', name), 'utf8'));
    const variables = { SLACK_URL: 'https://chat.example/T0' };
    const { objects, config } = await render('', variables, setFile(text));
    expect(config).toEqual(parseConfig(text, name, { variables }));
    expect(grantedBy(objects)).toEqual(neededBy(config));
  });

  test('the pools of two values files add up, and a file beside values is refused', async () => {
    const first = ['-f', temporaryFile('first.yaml', 'config: { pools: { a: { namespace: ci } } }')];
    const second = 'config: { pools: { b: { namespace: ml } } }';
    expect((await render(second, {}, first)).config.pools).toMatchObject([{ name: 'a' }, { name: 'b' }]);
    await expect(render(second, {}, setFile('pools: { a: { namespace: ci } }'))).rejects.toThrow('both set');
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
    expect(grantedBy(objects)).toEqual(neededBy(config));
  });

  test('a changed config restarts the pod only for a new cluster name', async () => {
    const podOf = async (values) =>
      (await render(values)).objects.find(({ spec }) => spec?.template).spec.template;
    const pod = await podOf('');
    expect(pod.spec.containers[0].args).toContain('--watch-config');
    expect(await podOf(pools('name: a, namespace: ci'))).toEqual(pod);
    expect(await podOf('config: { cluster: prod }')).not.toEqual(pod);
  });

  test('variables and empty sections pass', async () => {
    const { config } = await render(
      `${pools('name: a, namespace: ci, port: "${N}", lostAfter: "${N}m", preset: "${P}", reap: null')}
  alerts:
  reaper: { maxPerMinute: "\${N}" }`,
      { N: '7', P: 'arc' },
    );
    expect(config.pools).toMatchObject([{ port: 7, lostAfter: 420_000, preset: 'arc' }]);
  });

  test('with readOwners: false it may read no owner', async () => {
    const granted = grantedBy((await render('readOwners: false')).objects);
    expect(granted.join()).not.toMatch(/jobs|workloads|ephemeralrunners/);
  });

  test.for([
    ['', ['cd', 'ci']],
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
    ['config: { pools: { a: { namespace: ci }, b: { namespace: [ml, ci] } } }', 'order matters'],
    ['config: { pools: { a: { namespace: ci }, b: { namespace: "*" } } }', 'order matters'],
    ['config: { pools: { a: { namespace: ci, selecter: a } } }', 'selecter'],
    ['configFile: podvigil.yaml', '--set-file'],
    [
      'configFile: "{ pools: { a: { namespace: ci } }, alerts: [{ routingKey: abc }] }"',
      'alerts[0].routingKey',
    ],
    [pools('namespace: ci'), "'name'"],
    [pools('name: a, namespace: ci', 'name: a, namespace: cd'), 'another pool is named a'],
    [pools('name: a, namespace: [ci, "*"]'), 'namespace'],
    [pools('name: a, namespace: "${NS}"'), 'the namespace of pool a'],
    [pools('name: a, namespace: ci, reap: { mode: "${MODE}" }'), 'reap.mode'],
    [pools('name: a, namespace: ci, protect: "false"'), 'protect'],
    [pools('name: a, namespace: ci, holdDrains: "${HOLD}"'), 'holdDrains'],
    ['config: { alerts: [{ name: a, type: slack, url: "https://chat.example/T0" }] }', 'alerts[0].url'],
    ['config: { alerts: [{ name: a, type: webhook, url: "https://a:b@x.example" }] }', 'alerts[0].url'],
    ['config: { alerts: [{ name: a, type: pagerduty, routingKey: abc }] }', 'alerts[0].routingKey'],
    ['config: { ci: [{ name: a, type: github, token: abc, projects: [a/b] }] }', 'ci[0].token'],
    [pools('name: a, namespace: ci, selecter: a'), 'selecter'],
    [pools('name: a, namespace: ci, reap: { failedAfter: 5 minutes }'), 'failedAfter'],
    ['config: { alerts: [{ name: a, type: slak, url: "${URL}" }] }', 'type'],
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
      ['upgrade'],
      `${pools(`name: a, namespace: ${namespace}, preset: buildx`)}gateways:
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

  test('a namespace that does not exist is named, and leaves no release behind', async () => {
    const { namespace } = await createKubelet(plane.kube);
    const at = ['-n', namespace, '--kubeconfig', plane.kubeconfig];
    const install = () => helm(['install', 'podvigil', CHART, ...at], pools('name: a, namespace: later'));
    await expect(install()).rejects.toThrow('kubectl create namespace later');
    await plane.kube('POST', '/api/v1/namespaces', { metadata: { name: 'later' } });
    expect((await install()).stdout).toContain('a, in later');
  });

  test('Prometheus is given the token with the fewest rights that there is', async () => {
    const { namespace } = await createKubelet(plane.kube);
    await plane.kube('POST', '/apis/apiextensions.k8s.io/v1/customresourcedefinitions', {
      metadata: { name: 'servicemonitors.monitoring.coreos.com' },
      spec: {
        group: 'monitoring.coreos.com',
        scope: 'Namespaced',
        names: { kind: 'ServiceMonitor', plural: 'servicemonitors' },
        versions: [
          {
            name: 'v1',
            served: true,
            storage: true,
            schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
          },
        ],
      },
    });
    const secrets = `/api/v1/namespaces/${namespace}/secrets`;
    await plane.kube('POST', secrets, { metadata: { name: 'podvigil' } });
    const add = (key) => plane.kube('PATCH', `${secrets}/podvigil`, { stringData: { [key]: 'x' } });
    const endpoint = async (more = '') => {
      const values = `{ config: { auth: { kubernetes: {} } }, serviceMonitor: { enabled: true, ${more} } }`;
      const { objects } = await render(values, {}, [
        '-n',
        namespace,
        '--dry-run=server',
        '--kubeconfig',
        plane.kubeconfig,
      ]);
      return objects.find(({ kind }) => kind === 'ServiceMonitor').spec.endpoints[0];
    };
    await expect(endpoint()).rejects.toThrow('serviceMonitor.tokenFile');
    expect(await endpoint('tokenFile: /token')).toMatchObject({ bearerTokenFile: '/token' });
    for (const key of ['PODVIGIL_TOKEN', 'PODVIGIL_CLIENT_TOKEN']) {
      await add(key);
      expect((await endpoint()).authorization).toEqual({ credentials: { name: 'podvigil', key } });
    }
  });

  test('an upgrade adds the budget, and a second release cannot add another', async () => {
    const { namespace } = await createKubelet(plane.kube);
    const release = (args, values) =>
      helm([...args, CHART, '-n', namespace, '--kubeconfig', plane.kubeconfig], values);
    const holding = pools(`name: a, namespace: ${namespace}, holdDrains: 1h`);
    await release(['install', 'first'], '');
    const { stdout } = await release(
      ['upgrade', 'first'],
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
