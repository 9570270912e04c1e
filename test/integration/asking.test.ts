import { expect, test } from 'vitest';
import { MINUTE } from '../../shared/lib/time.ts';
import { runCli } from '../support/cli.ts';
import { status } from '../support/kubelet.ts';
import { newWorld, withCluster } from '../support/world.ts';

const PAGE = 'https://git.example.com/payments/api/-/jobs';
const ofJob = (id, name) => ({
  metadata: {
    labels: { 'job.runner.gitlab.com/pod': 'runner' },
    annotations: { 'job.runner.gitlab.com/url': `${PAGE}/${id}`, 'job.runner.gitlab.com/name': name },
  },
});

withCluster('asking', () => {
  test("any page of a job finds its pods, gone ones too, and a search finds the job's name", async () => {
    const { kubelet, start } = await newWorld();
    const { api, sees, url } = await start({});
    await kubelet.create('first', status.failed({ code: 137, reason: 'OOMKilled' }), ofJob(4, 'Unit Tests'));
    await kubelet.create('other', status.ready(), ofJob(41, 'Lint'));
    await sees('first', 'failed');
    await kubelet.delete('first');
    await sees('first', 'gone');
    const names = async (query) =>
      (await api(`GET /v1/pods?${new URLSearchParams(query)}`)).body.pods.map(({ name }) => name);

    for (const page of ['4', '4/', '4/raw?x=1', '4#L12'])
      expect(await names({ job: `${PAGE}/${page}` })).toEqual(['first']);
    expect([await names({ search: 'LINT' }), await names({ search: 'payments/api' })]).toEqual([
      ['other'],
      ['other'],
    ]);
    const free = (page, free) => names({ job: `${PAGE}/${page}`, free });
    expect([await free(4, true), await free(4, false), await free(41, true)]).toEqual([
      [],
      ['first'],
      ['other'],
    ]);
    // An offset's "+" that was not escaped arrives as a space.
    const goneSince = (time) => names({ state: 'gone', since: time });
    expect([
      await goneSince('2020-03-01T10:00:00 02:00'),
      await goneSince('2120-03-01T10:00:00 0200'),
    ]).toEqual([['first'], []]);
    expect((await api('GET /v1/pods?job=jobs/4')).body.code).toBe('invalid-request');

    await kubelet.create('second', status.ready(), ofJob(41, 'Lint'));
    await sees('second', 'ready');
    const page = async (more = '') => (await api(`GET /v1/pods?job=${PAGE}/41&limit=1${more}`)).body;
    const one = await page();
    const two = await page(`&cursor=${one.cursor}`);
    expect([...one.pods, ...two.pods].map(({ name }) => name).sort()).toEqual(['other', 'second']);
    expect(two.cursor).toBeNull();

    const cli = (...args) => runCli([...args, '--url', url]);
    const [found, unknown, deaths] = await Promise.all([
      cli('explain', `${PAGE}/4`, '-o', 'json'),
      cli('explain', `${PAGE}/5`),
      cli('deaths'),
    ]);
    expect(JSON.parse(found.stdout)).toMatchObject([{ name: 'first', cause: { kind: 'oom-killed' } }]);
    expect(unknown).toMatchObject({ code: 69, stdout: '' });
    expect(deaths.stdout).toMatch(/payments\/api Unit Tests +\S+\/first +failed +oom-killed/);
  });

  test('a drain plan goes by the budget that exists', async () => {
    const { kubelet, plane, clock, start } = await newWorld();
    const { api, sees, url } = await start({ pool: { holdDrains: '10m' } });
    await kubelet.create('job', status.ready(), ofJob(4, 'test'));
    await kubelet.create('idle', status.ready(), { spec: { restartPolicy: 'Always' } });
    await kubelet.create('elsewhere', status.ready(), { node: await kubelet.addNode() });
    await sees('job', { labels: { 'podvigil.dev/busy': 'true' } });
    await sees('elsewhere', 'ready');
    const plan = async () => {
      const { code, stdout } = await runCli([
        'plan-drain',
        `node/${kubelet.node}`,
        '-o',
        'json',
        '--url',
        url,
      ]);
      const { pods, pools } = JSON.parse(stdout);
      return {
        code,
        pools,
        until: pods[0].until,
        effects: pods.map(({ pod, effect }) => `${pod.name} ${effect}`),
      };
    };

    expect(await plan()).toEqual({
      code: 1,
      until: null,
      effects: ['job interrupted', 'idle idle'],
      pools: [{ name: 'runners', selectable: 3, selectableAfter: 1 }],
    });
    await plane.kube('POST', `/apis/policy/v1/namespaces/${kubelet.namespace}/poddisruptionbudgets`, {
      metadata: { name: 'busy' },
      spec: { minAvailable: 1_000_000, selector: { matchLabels: { 'podvigil.dev/busy': 'true' } } },
    });
    const held = await plan();
    expect(held).toMatchObject({ code: 0, effects: ['job held', 'idle idle'] });
    expect(Math.round((Date.parse(held.until) - clock.now()) / MINUTE)).toBe(10);

    expect((await api('GET /v1/drain-plan?node=nowhere')).body.code).toBe('node-not-found');
    expect((await api('GET /v1/nodes')).body.nodes.find(({ name }) => name === kubelet.node).running).toBe(1);
  });

  test('a drain plan counts a bare job, names a holder, and does not pass while the table is behind', async () => {
    const { kubelet, start } = await newWorld();
    const { api, counts, url, deps } = await start();
    await kubelet.create('bare', status.ready(), { spec: { restartPolicy: 'Never' } });
    await kubelet.create('builder', status.ready(), { spec: { restartPolicy: 'Always' } });
    await counts({ ready: 2 });
    const { body: lease } = await api('POST /v1/pools/runners/leases', { pod: 'builder', holder: 'build 7' });
    const plan = (...more) => runCli(['plan-drain', kubelet.node, '--url', url, ...more]);
    const { code, stdout } = await plan();
    expect(code).toBe(1);
    expect(stdout).toMatch(/\/bare .* interrupted/);
    expect(stdout).toMatch(/\/builder .* build 7 +\d+m?s +interrupted/);

    await api(`DELETE /v1/leases/${lease.id}`);
    await kubelet.delete('bare');
    await counts({ ready: 1 });
    expect((await plan()).code).toBe(0);
    deps.status.read = async () => ({});
    expect((await plan()).code).toBe(69);
  });
});
