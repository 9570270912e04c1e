import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { reloadConfig } from '../../server/reload.ts';
import { configFrom } from '../../shared/config/load.ts';
import { HOUR } from '../../shared/lib/time.ts';
import { runCli } from '../support/cli.ts';
import { createKubelet, status } from '../support/kubelet.ts';
import { startReceiver } from '../support/receiver.ts';
import { newWorld, withCluster } from '../support/world.ts';

const runners = ({ namespace }, more = {}) => ({
  namespace,
  selector: 'app=runner',
  container: 'runner',
  ...more,
});
const reload = ({ deps }, settings) => reloadConfig(deps, () => configFrom(settings));
const configError = async ({ api }) => (await api('GET /v1/status')).body.config.error;

withCluster('reloading the config', () => {
  test('waits, tickets and leases go on, and a new pool can be picked from at once', async () => {
    const { plane, kubelet, start } = await newWorld('aws');
    const other = await createKubelet(plane.kube);
    await Promise.all([kubelet.create('a', status.ready()), other.create('b', status.ready())]);
    const service = await start({ pool: { maxLeasesPerPod: 1 } });
    const { api } = service;
    const lease = (await api('POST /v1/pools/runners/leases', { wait: '25s' })).body;
    const queued = api('POST /v1/pools/runners/leases', { wait: '25s' });
    const wait = api(`GET /v1/pods/${kubelet.namespace}/late/wait?timeout=25s`);
    await expect.poll(async () => (await api('GET /v1/pools/runners/demand')).body.waiting).toBe(1);

    reload(service, {
      pools: { runners: runners(kubelet, { maxLeasesPerPod: 2 }), added: runners(other) },
    });
    const [picked, ready] = await Promise.all([api('GET /v1/pools/added/select'), api('GET /readyz')]);
    // On a slow machine the first list may outlast the pick.
    expect(picked.body.pod?.name ?? picked.body.code).toMatch(/^(b|stale)$/);
    expect(ready.status).toBe(200);
    expect((await queued).body).toMatchObject({ status: 'held', pod: { name: 'a' } });
    expect((await api(`PUT /v1/leases/${lease.id}`)).body.status).toBe('held');
    await kubelet.create('late', status.ready());
    expect((await wait).body.outcome).toBe('met');
    expect((await api('GET /v1/pools/added/select?wait=25s')).body.pod.name).toBe('b');

    reload(service, { pools: { runners: runners(kubelet) } });
    expect((await api('GET /v1/pools/added/select')).status).toBe(404);
    expect((await api('GET /metrics')).body).not.toContain('pool="added"');
  });

  test('a new pool that cannot be listed is not called empty, and one that is empty is', async () => {
    const { kubelet, start, clock } = await newWorld();
    const wrapCluster = (cluster) => ({
      ...cluster,
      list: (scope, ...rest) =>
        scope.namespace === 'closed' ? Promise.reject(new Error('no answer')) : cluster.list(scope, ...rest),
    });
    const service = await start({}, { wrapCluster });
    reload(service, { pools: { empty: runners(kubelet), closed: runners({ namespace: 'closed' }) } });
    const codeOf = async (pool) => (await service.api(`GET /v1/pools/${pool}/select`)).body.code;
    await expect.poll(() => codeOf('empty')).toBe('no-pod-available');
    let code: string | undefined;
    void codeOf('closed').then((answer) => {
      code = answer;
    });
    await clock.poll(() => code).toBeDefined();
    expect(code).toBe('stale');
  });

  test('a renamed pool keeps its busy label, its deaths and a way to lift its pause', async () => {
    const { kubelet, start, clock } = await newWorld();
    await Promise.all([kubelet.create('busy', status.ready()), kubelet.create('dead', status.failed())]);
    const service = await start({ pool: { holdDrains: '1h' } });
    const { api } = service;
    await service.counts({ ready: 1, failed: 1 });
    const lease = async (ttl) => (await api('POST /v1/pools/runners/leases', { ttl })).body;
    const [, short] = [await lease('1h'), await lease('1m')];
    await api('PUT /v1/reaper/pause?pool=runners');
    await kubelet.patch('dead', { metadata: { labels: { app: 'kept' } } });
    await service.counts({ failed: 0 });

    reload(service, { pools: { renamed: runners(kubelet, { holdDrains: '1h' }) } });
    await api(`DELETE /v1/leases/${short.id}`);
    clock.advance(5000);

    expect((await kubelet.get('busy')).metadata.labels).toHaveProperty(['podvigil.dev/busy']);
    expect((await api('GET /v1/report')).body.rows).toMatchObject([{ deaths: 1 }]);
    expect((await api('DELETE /v1/reaper/pause?pool=runners')).body).toEqual({ brakes: [] });
  });

  test('an alert waits for a sink that this process does not know yet, and one that stays away ends its incident', async () => {
    const [{ kubelet, start, clock }, receiver] = await Promise.all([newWorld(), startReceiver()]);
    const pools = { runners: runners(kubelet) };
    const alerts = [
      { name: 'ops', type: 'webhook', url: receiver.url, groupWait: '1m', resolveAfter: '10m' },
    ];
    const service = await start({ alerts });
    await kubelet.create('dead', status.failed());
    const due = async () =>
      (await service.deps.store.dueBefore(clock.now() + HOUR).page(undefined, 99)).rows.map(
        ({ value }) => value,
      );
    await expect.poll(due).toContainEqual(expect.objectContaining({ kind: 'incident' }));

    reload(service, { pools });
    clock.advance(90_000);
    await expect
      .poll(async () => (await due()).find(({ kind }) => kind === 'incident')?.dueAt)
      .toBeGreaterThan(clock.now());
    reload(service, { pools, alerts });
    await clock.poll(() => receiver.ofType('incident.opened')).toHaveLength(1);

    reload(service, { pools });
    await clock
      .poll(async () => (await service.api('GET /v1/incidents')).body.incidents, 30_000)
      .toMatchObject([{ status: 'resolved' }]);
  });

  async function withOpenPages() {
    const [world, pager, hook] = await Promise.all([newWorld(), startReceiver(), startReceiver()]);
    const { kubelet, start, clock } = world;
    const paging = { type: 'pagerduty', url: pager.url, routingKey: 'R'.repeat(32), causes: ['image-pull'] };
    const service = await start({
      alerts: [
        { ...paging, name: 'incidents', groupWait: 0 },
        { ...paging, name: 'pods', per: 'pod' },
        { name: 'hook', type: 'webhook', url: hook.url, groupWait: 0 },
      ],
    });
    const keys = (action) =>
      [
        ...new Set(
          pager.events.flatMap(({ event_action, dedup_key }) => (event_action === action ? dedup_key : [])),
        ),
      ].sort();
    await kubelet.create('stuck', status.waiting('InvalidImageName'));
    await clock
      .poll(() => [keys('trigger').length, hook.ofType('incident.opened').length > 0])
      .toEqual([2, true]);
    return { ...world, service, hook, paging, keys };
  }

  test('a pager that is removed has its open alerts resolved, and a webhook hears no more', async () => {
    const { kubelet, clock, service, hook, keys } = await withOpenPages();
    reload(service, { pools: { runners: runners(kubelet) } });
    await kubelet.set('stuck', status.ready());
    await clock.poll(() => keys('resolve'), 5000).toEqual(keys('trigger'));
    await clock
      .poll(async () => (await service.api('GET /v1/incidents')).body.incidents, 30_000)
      .toMatchObject([{ status: 'resolved' }, { status: 'resolved' }]);
    expect(hook.ofType('incident.resolved')).toEqual([]);
  });

  test('a pager that no longer hears of each pod still has their alerts resolved', async () => {
    const { kubelet, clock, service, paging, keys } = await withOpenPages();
    const ofPod = keys('trigger').filter((key) => !key.includes('inc_'));
    expect(ofPod).toHaveLength(1);
    reload(service, { pools: { runners: runners(kubelet) }, alerts: [{ ...paging, name: 'pods' }] });
    await kubelet.set('stuck', status.ready());
    await clock.poll(() => keys('resolve'), 5000).toEqual(expect.arrayContaining(ofPod));
  });

  test('the other sinks hear of the alerts that stay open at a pager which a restart has removed', async () => {
    const { kubelet, clock, start, service, hook } = await withOpenPages();
    await service.stop();
    await start({ alerts: [{ name: 'hook', type: 'webhook', url: hook.url, groupWait: 0 }] });
    await kubelet.set('stuck', status.ready());
    const troubled = () =>
      hook
        .ofType('incident.opened')
        .flatMap(({ data }) => (data.cause.reason === 'AlertsUndelivered' ? data.scope : []));
    await clock.poll(() => troubled().sort(), 20_000).toEqual(['sink incidents', 'sink pods']);
  });

  test('a pod comes back into its pool when a start undoes a config, and its death meanwhile is told', async () => {
    const [{ plane, kubelet, start }, receiver] = await Promise.all([newWorld(), startReceiver()]);
    const other = await createKubelet(plane.kube);
    const settings = { alerts: [{ name: 'ops', type: 'webhook', per: 'pod', url: receiver.url }] };
    const [idle] = await Promise.all(['idle', 'dies'].map((name) => kubelet.create(name, status.ready())));
    const first = await start(settings);
    await first.counts({ ready: 2 });
    await first.stop();
    const second = await start({ ...settings, pools: { runners: runners(other) } });
    await expect
      .poll(async () => (await second.deps.store.pods.get(idle.metadata.uid)).verdict.pool)
      .toBeNull();
    await second.stop();
    await kubelet.set('dies', status.failed());

    await (await start(settings)).counts({ ready: 1, failed: 1 });

    await expect.poll(() => receiver.ofType('pod.failed')).toHaveLength(1);
  });

  test('turning reaping off stops a reap that is under way', async () => {
    const { kubelet, start } = await newWorld();
    const service = await start({ pool: { logTail: 0, reap: { mode: 'on', failedAfter: 0 } } });
    // The budget is spent after the last look, and before the delete.
    const { store } = service.deps;
    store.subscriptions.subscribe(store.budget.channel('only'), () =>
      reload(service, { pools: { runners: runners(kubelet, { reap: { mode: 'off' } }) } }),
    );
    await kubelet.create('dead', status.failed());
    await service.sees('dead', { state: 'failed', reap: { decision: 'keep' } });
    await service.stop();
    expect(service.deps.liveConfig.current.pools[0].reap.mode).toBe('off');
    expect(await kubelet.names()).toEqual(['dead']);
  });

  test('many reloads leave no subscription or watch behind', async () => {
    const { kubelet, start, clock } = await newWorld();
    const watches = [];
    const wrapCluster = (cluster) => ({
      ...cluster,
      watch: (scope, version, signal) => {
        if (scope.resource === 'pods') watches.push(signal);
        return cluster.watch(scope, version, signal);
      },
    });
    await kubelet.create('a', status.ready());
    const service = await start({}, { wrapCluster });
    const { subscriptions } = service.deps.store;
    const subscribe = subscriptions.subscribe.bind(subscriptions);
    const open = new Set();
    subscriptions.subscribe = (channel, listener) => {
      const [entry, end] = [{ channel }, subscribe(channel, listener)];
      open.add(entry);
      return () => open.delete(entry) && end();
    };
    for (let i = 0; i < 10; i++) {
      reload(service, { pools: { [`old-${i}`]: runners(kubelet) } });
      expect((await service.api(`GET /v1/pools/old-${i}/select?wait=25s`)).status).toBe(200);
    }
    const ofOldPools = () => [...open].filter(({ channel }) => channel.includes('old-'));
    expect(ofOldPools()).not.toEqual([]);
    reload(service, { pools: { runners: runners(kubelet) } });
    clock.advance(61_000);
    reload(service, { pools: { runners: runners(kubelet, { port: 1 }) } });
    expect(ofOldPools()).toEqual([]);
    await expect.poll(() => watches.filter(({ aborted }) => !aborted).length).toBe(1);
  });

  test('SIGHUP reloads, and a wrong file is refused in the status, a metric and an alert', async () => {
    const { kubelet, spawn, folder } = await newWorld();
    const hook = await startReceiver();
    const alerts = [{ name: 'ops', type: 'webhook', url: '${HOOK}', groupWait: 0 }];
    const variables = { HOOK: hook.url };
    const service = await spawn({ alerts }, { variables });
    const file = join(folder, 'podvigil.yaml');
    const send = (settings) => {
      writeFileSync(file, JSON.stringify({ pools: { renamed: runners(kubelet) }, alerts, ...settings }));
      service.child.kill('SIGHUP');
    };
    const check = (...flags) =>
      runCli(['config', 'check', file, ...flags], { env: flags.length ? {} : variables });
    const pools = async () => (await service.api('GET /v1/pools')).body.pools.map(({ name }) => name);
    expect(await configError(service)).toBeNull();

    send({ alerts: [{ ...alerts[0], type: '${HOOK}' }] });
    await expect.poll(() => configError(service)).toContain('podvigil.yaml:1: alerts[0].type');
    expect(await check()).toMatchObject({ code: 2, stderr: expect.stringContaining('alerts[0].type') });
    expect((await service.api('GET /metrics')).body).toContain('podvigil_config_error 1');
    await expect
      .poll(() => hook.ofType('incident.opened'))
      .toMatchObject([{ data: { cause: { reason: 'ConfigRefused' } } }]);
    expect(JSON.stringify([hook.events, service.stderr, await configError(service)])).not.toContain('/hook/');
    send({ cluster: 'another' });
    await expect.poll(() => configError(service)).toContain('takes a restart');
    expect(await pools()).toEqual(['runners']);

    send({});
    await expect.poll(pools).toEqual(['renamed']);
    expect(await configError(service)).toBeNull();
    expect((await check('--no-secrets')).code).toBe(0);
  });
});
