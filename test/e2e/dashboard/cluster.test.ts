import { describe, expect, it } from 'vitest';
import { buildDashboard } from '../../../scripts/dashboard.mjs';
import { hasCluster } from '../../support/control-plane.ts';
import { createKubelet, status } from '../../support/kubelet.ts';
import { startReceiver } from '../../support/receiver.ts';
import { newWorld } from '../../support/world.ts';
import { checkBusyCluster } from './busy-cluster.ts';
import { CHROMIUM, figuresOf, mainText, matching, panel, podsIn, textOf, useBrowser } from './harness.ts';

const assets = buildDashboard;

describe.skipIf(!CHROMIUM || !hasCluster)('the dashboard of a real cluster', () => {
  const open = useBrowser();

  it('finds a few deaths among hundreds of completions', () => checkBusyCluster(open, 220));

  it("tells all there is to know on a pod's page", async () => {
    const { kubelet, start } = await newWorld();
    const log = Array.from({ length: 150 }, (_, i) => `line ${i}`).join('\n');
    const readLog = async ({ name }) => (name === 'silent' ? '' : log);
    const service = await start(
      { pool: { team: 'vision', job: { name: 'build-7', url: 'https://ci.example.com/{name}' } } },
      { assets, wrapCluster: (cluster) => ({ ...cluster, readLog }) },
    );
    await kubelet.create('twice', status.failed({ message: 'first line\nsecond line' }));
    await kubelet.create('silent', status.failed());
    await kubelet.create('leaver', status.ready());
    await service.sees('twice', { logTail: log });
    await service.sees('leaver', 'ready');
    await kubelet.delete('twice');
    await kubelet.create('twice', status.ready());
    await kubelet.patch('leaver', { metadata: { labels: { app: 'other' } } });
    await service.sees('twice', 'ready');
    await service.sees('leaver', { code: 'pod-not-found' });
    const pageOf = (name) => `${service.url}/#/pods/${kubelet.namespace}/${name}`;

    const page = await open(pageOf('twice'), { timezoneId: 'Asia/Tokyo', locale: 'en-US' });
    await textOf(page, 'Verdict').toContain('job build-7 · team vision');
    expect(await page.getByRole('link', { name: 'ci.example.com' }).first().getAttribute('href')).toBe(
      'https://ci.example.com/twice',
    );
    await textOf(page, 'Saved log').toContain('saved when a container fails');
    await mainText(page).toContain('Another pod of this name has just gone');

    await page.getByRole('link', { name: 'See that pod' }).click();
    await mainText(page).toContain('Another pod has this name now');
    await textOf(page, 'Details').toContain('first line\nsecond line');
    await textOf(page, 'Timeline').toMatch(/[A-Z][a-z]{2} \d+, \d\d:\d\d:\d\d/);
    expect(await panel(page, 'Reaper').count()).toBe(0);
    const [frame, text] = [
      await page.locator('.log').boundingBox(),
      await page.locator('.log pre').boundingBox(),
    ];
    expect(text.y).toBeLessThan(frame.y);
    expect(text.y + text.height).toBeLessThanOrEqual(frame.y + frame.height);

    await page.goto(pageOf('silent'));
    await textOf(page, 'Saved log').toContain('The log was empty');
    await page.goto(pageOf('leaver'));
    await mainText(page).toMatch(/has left its pool.*leaver/s);
  });

  it("shows a pool's leases, queue and held drains, its incidents, and the suspect nodes first", async () => {
    const { kubelet, plane, start } = await newWorld();
    const { url } = await startReceiver();
    const service = await start(
      {
        pool: { maxLeasesPerPod: 1, holdDrains: '1h' },
        alerts: [{ name: 'ops', type: 'webhook', url, groupWait: '0' }],
      },
      { assets },
    );
    await kubelet.create('builder', status.ready());
    await kubelet.create('crashed', status.failed());
    await service.counts({ ready: 1, failed: 1 });
    await service.api('POST /v1/pools/runners/leases', { holder: 'build 1', ttl: '10m' });
    await service.api('POST /v1/pools/runners/leases', { holder: 'build 2', wait: '1ms', ticketTtl: '5m' });
    await kubelet.patchNode(kubelet.node, { spec: { unschedulable: true } });
    const suspect = await kubelet.addNode('z-deadlocked');
    await plane.kube('PATCH', `/api/v1/nodes/${suspect}/status`, {
      status: { conditions: [status.condition('Ready', 'True'), status.condition('KernelDeadlock', 'True')] },
    });
    await service.sees('builder', { risk: {}, labels: { 'podvigil.dev/busy': 'true' } });
    const get = async (path) => (await service.api(`GET /v1/${path}`)).body;
    await expect.poll(() => get('nodes')).toMatchObject({ nodes: [{ suspect: true }, {}] });
    await expect.poll(async () => (await get('incidents?cause=exit-error')).incidents).toHaveLength(1);
    for (const filter of ['status=resolved', 'cause=volume', 'pool=other', 'node=other'])
      expect((await get(`incidents?${filter}`)).incidents).toEqual([]);

    const page = await open(service.url);
    await textOf(page, 'Incidents').toContain('1 pod of');
    await textOf(page, 'Incidents').not.toContain('0 pods');
    await page.getByRole('link', { name: 'Pool runners' }).click();
    await textOf(page, 'Leases').toMatch(/draining\s+build 1\s+on\s+\S+builder/);
    await textOf(page, 'Queue').toMatch(/1\.\s+build 2/);
    await textOf(page, 'Held drains').toMatch(/for 1h at most.*builder.*is cordoned/s);
    const demand = await get('pools/runners/demand');
    await expect
      .poll(() => figuresOf(page))
      .toEqual({
        Leases: `${demand.leases}`,
        Waiting: `${demand.waiting}`,
        'Selectable pods': `${demand.selectable}`,
        'Desired pods': `${demand.desiredPods}`,
      });

    await page.getByRole('link', { name: 'Nodes' }).click();
    await mainText(page).toMatch(
      new RegExp(`KernelDeadlock.*kubectl cordon ${suspect}.*${kubelet.node}`, 's'),
    );
    await page.getByRole('link', { name: kubelet.node }).click();
    await matching(page).toEqual(['builder', 'crashed']);
  });

  it("shows a team's token its own namespace, and asks for nothing that it would be refused", async () => {
    const { kubelet: ours, plane, start } = await newWorld();
    const theirs = await createKubelet(plane.kube);
    const service = await start(
      {
        pools: { runners: { namespace: [ours.namespace, theirs.namespace] } },
        auth: { kubernetes: { audience: 'podvigil' } },
      },
      { assets },
    );
    await Promise.all([ours.create('own', status.failed()), theirs.create('hush', status.failed())]);
    const metadata = { name: 'reader' };
    const accounts = `/api/v1/namespaces/${ours.namespace}/serviceaccounts`;
    const rbac = `/apis/rbac.authorization.k8s.io/v1/namespaces/${ours.namespace}`;
    await plane.kube('POST', accounts, { metadata });
    await plane.kube('POST', `${rbac}/roles`, {
      metadata,
      rules: [{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }],
    });
    await plane.kube('POST', `${rbac}/rolebindings`, {
      metadata,
      roleRef: { kind: 'Role', ...metadata },
      subjects: [{ kind: 'ServiceAccount', namespace: ours.namespace, ...metadata }],
    });
    // podvigil would keep an early no.
    const spec = {
      user: `system:serviceaccount:${ours.namespace}:reader`,
      resourceAttributes: { resource: 'pods', verb: 'get', namespace: ours.namespace },
    };
    await expect
      .poll(() => plane.kube('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', { spec }))
      .toMatchObject({ status: { allowed: true } });
    const { token } = (
      await plane.kube('POST', `${accounts}/reader/token`, { spec: { audiences: ['podvigil'] } })
    ).status;

    const page = await open(service.url);
    const refused = [];
    page.on('response', (response) => response.status() === 403 && refused.push(response.url()));
    await page.getByLabel('Token').fill(token);
    await page.keyboard.press('Enter');
    await podsIn(page, 'Recent deaths').toEqual(['own']);
    for (const [hash, text] of [
      ['/', 'In trouble now'],
      ['/?name=s', '/own'],
      ['/pools/runners', 'No pod is leased'],
      ['/nodes', ours.node],
      ['/report', ours.namespace],
      [`/pods/${ours.namespace}/own`, 'This token may not read logs'],
    ]) {
      await page.goto(`${service.url}/#${hash}`);
      await mainText(page).toContain(text);
      await mainText(page).not.toContain('Loading');
      expect(await page.locator('main').innerText()).not.toMatch(
        new RegExp(`hush|${theirs.namespace}|${theirs.node}|null`),
      );
    }
    expect(refused).toEqual([]);
  });
});
