/** A guess proves nothing, and a wait that cannot be met ends. */

import { expect, test } from 'vitest';
import { DAY, SECOND } from '../../shared/lib/time.ts';
import { runCli } from '../support/cli.ts';
import { ago, status, times } from '../support/kubelet.ts';
import { newWorld, withCluster } from '../support/world.ts';

const { container, exit } = status;
const RUNS = { running: { startedAt: ago(5000) } };
const spec = { containers: ['shipper', 'terraform'].map((name) => ({ name, image: 'runner:1' })) };

const withStates = (states, restarts = {}) => ({
  ...(Object.values(states).every((state) => state === RUNS) ? status.ready() : status.unready()),
  containerStatuses: Object.entries(states).map(([name, state]) =>
    container(state, { name, ready: state === RUNS, restartCount: restarts[name] ?? 0 }),
  ),
});

withCluster('with no main container named', () => {
  test.each(['shipper', 'terraform'])('the death of %s dooms a wait, and ends no work', async (dead) => {
    const { kubelet, start } = await newWorld();
    await kubelet.create('runner', withStates({ shipper: RUNS, terraform: RUNS }), { spec });
    const service = await start({ pool: { container: undefined } });
    const { id } = (await service.api('POST /v1/pools/runners/leases', { wait: '20s' })).body;
    const leaseStatus = async () => (await service.api(`PUT /v1/leases/${id}`)).body.status;

    await kubelet.set('runner', withStates({ shipper: RUNS, terraform: RUNS }, { [dead]: 1 }));
    await service.api('GET /v1/pools/runners/select');
    expect(await leaseStatus()).toBe('held');

    await kubelet.set('runner', withStates({ shipper: RUNS, terraform: RUNS, [dead]: exit() }));
    for (const goal of ['succeeded', 'stopped'])
      expect(await service.pod('runner', `/wait?for=${goal}`)).toMatchObject({
        outcome: 'doomed',
        pod: { state: 'failed', stopped: false, cause: { container: dead } },
      });
    expect(await leaseStatus()).toBe('draining');

    await kubelet.set('runner', withStates({ shipper: exit(), terraform: exit() }));
    await service.sees('runner', { stopped: true });
    expect(await leaseStatus()).toBe('broken');
  });
});

withCluster('a wait', () => {
  test('is answered by a pod that has gone only if that ended lately, well or badly', async () => {
    const { kubelet, start } = await newWorld();
    const service = await start();
    const ended = (code, since) => ({
      ...(code ? status.failed() : status.succeeded()),
      containerStatuses: [container(exit({ code, reason: code ? 'Error' : 'Completed', since }))],
    });
    const pods = { good: ended(0, 0), bad: ended(1, 0), 'good-old': ended(0, DAY), 'bad-old': ended(1, DAY) };
    const outcomes = {};
    for (const [name, state] of Object.entries(pods)) {
      await kubelet.create(name, state);
      await kubelet.delete(name);
      await service.sees(name, 'gone');
      outcomes[name] = (await service.pod(name, '/wait?for=succeeded&timeout=0')).outcome;
    }
    expect(outcomes).toEqual({ good: 'met', bad: 'doomed', 'good-old': 'timeout', 'bad-old': 'timeout' });
  });

  test('for what no pool can hold is refused, even if the pod comes later', async () => {
    const { kubelet, clock, start } = await newWorld();
    const service = await start();
    const waiting = service.pod('stranger', '/wait');
    await kubelet.create('stranger', status.ready(), { metadata: { labels: { app: 'other' } } });
    clock.advance(5 * SECOND);
    expect((await waiting).code).toBe('pod-not-in-pool');
    for (const path of [
      'pods/elsewhere/runner/wait',
      'pools/runners/wait?namespace=elsewhere',
      'pools/runners/wait?selector=app=other',
    ])
      expect((await service.api(`GET /v1/${path}`)).body.code, path).toBe('pod-not-in-pool');
    const { uid } = (await kubelet.get('stranger')).metadata;
    expect((await service.pod('stranger', `/wait?notUid=${uid}&timeout=0`)).outcome).toBe('timeout');
  });
});

withCluster('an answer that is cut', () => {
  test('says so, or is completed', async () => {
    const { kubelet, start } = await newWorld();
    await times(102, (i) => kubelet.create(`runner-${i}`, status.failed()));
    const service = await start();
    await service.counts({ failed: 102 });
    const cli = (...args) => runCli([...args, '-o', 'json', '--url', service.url]);
    const [all, some, report] = await Promise.all([
      cli('history', '--since', '1h'),
      cli('history'),
      cli('report', '--since', '30d'),
    ]);
    expect([JSON.parse(all.stdout).entries.length, all.stderr]).toEqual([102, '']);
    expect([JSON.parse(some.stdout).entries.length, some.stderr]).toEqual([
      100,
      expect.stringContaining('--limit'),
    ]);
    expect([JSON.parse(report.stdout).truncated, report.stderr]).toEqual([
      true,
      expect.stringContaining('historyFor'),
    ]);
    expect((await service.api('GET /v1/history?since=30d')).body).toHaveProperty('keptSince');
    expect((await service.api('GET /v1/report')).body).not.toHaveProperty('truncated');
  });
});
