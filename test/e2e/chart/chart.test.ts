import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'js-yaml';
import { describe, expect, test } from 'vitest';
import { rightsFor } from '../../../cli/commands/doctor/rights.ts';
import { parseConfig } from '../../../shared/config/load.ts';
import { VERSION } from '../../../shared/lib/version.ts';
import { makeCertificates } from '../../support/certificates.ts';
import { startListening } from '../../support/cli.ts';
import { hasCluster } from '../../support/control-plane.ts';
import { temporaryFile } from '../../support/deploy.ts';
import { statusOf } from '../../support/gateway.ts';
import { ROOT, tool } from '../../support/tools.ts';
import { newWorld } from '../../support/world.ts';
import { CHART, helm, pools, render } from './helm.ts';
import { checkPipeline } from './pipeline.ts';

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

describe.skipIf(!tool('helm'))('the chart', () => {
  test('it passes helm lint, and installs this version', async () => {
    expect((await helm(['lint', '--strict', CHART])).stdout).toContain('0 chart(s) failed');
    const chart = load(readFileSync(join(CHART, 'Chart.yaml'), 'utf8'));
    expect(chart).toMatchObject({ version: VERSION, appVersion: VERSION });
    const { objects } = await render('gateways: [{ pool: default, trustedNetwork: true }]');
    const images = objects.flatMap(({ spec }) => spec?.template?.spec.containers[0].image ?? []);
    expect(images).toEqual([`podvigil:${VERSION}`, `podvigil:${VERSION}`]);
  });

  test('by default none of its pods keeps a node for the 15 minutes after which EKS fails an upgrade', async () => {
    const { objects } = await render('gateways: [{ pool: default, trustedNetwork: true }]');
    const pods = objects.flatMap(({ spec }) => spec?.template?.spec ?? []);
    const [gateway, service] = pods
      .map((pod) => pod.terminationGracePeriodSeconds ?? 30)
      .sort((a, b) => b - a);
    expect(gateway).toBeLessThan(15 * 60);
    expect(service).toBe(30);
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
  test('a missing namespace leaves no release, and an upgrade adds gateways that run and select only their own', async () => {
    const { plane, kubelet } = await newWorld();
    const { namespace } = kubelet;
    const release = (args, values) =>
      helm([...args, 'podvigil', CHART, '-n', namespace, '--kubeconfig', plane.kubeconfig], values);
    const list = async (group, kind) =>
      (await plane.kube('GET', `${group}/namespaces/${namespace}/${kind}`)).items;
    await expect(release(['install'], pools('name: a, namespace: never-made'))).rejects.toThrow(
      'kubectl create namespace never-made',
    );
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

  test("the pipeline works with the ServiceAccount's token and no more", async () => {
    const { container } = await checkPipeline('embedded', 'statefulsets', 1);

    // /readyz fails while the API server is away, when the pod must stay in its Service.
    for (const probe of [container.readinessProbe, container.livenessProbe])
      expect(probe.httpGet.path).not.toBe('/readyz');
  });
});
