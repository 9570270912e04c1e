import { expect, test } from 'vitest';
import { Client } from '../../client/index.ts';
import { HOUR, hourOf, MINUTE } from '../../shared/lib/time.ts';
import { runCli } from '../support/cli.ts';
import { status } from '../support/kubelet.ts';
import { BACKENDS, newWorld, withCluster } from '../support/world.ts';

const minutes = (count) => expect.closeTo(count * 60, -1.5);

withCluster('sizing a pool', () => {
  test.each(BACKENDS)('counts leases and places in line however they end, on %s', async (backend) => {
    const { kubelet, clock, start } = await newWorld(backend);
    await kubelet.create('builder', status.ready(), { spec: { restartPolicy: 'Always' } });
    const { api, url, deps, sees } = await start({ pool: { maxLeasesPerPod: 2 } });
    await sees('builder', 'ready');
    const lease = async (more = {}) =>
      (await api('POST /v1/pools/runners/leases', { ttl: '1h', ...more })).body;
    const stand = async (ticketTtl) => (await lease({ wait: '1ms', ticketTtl })).ticket;
    const size = async (query = {}) => (await new Client({ url }).sizing(query)).pools[0];

    const released = await lease();
    await lease({ ttl: '3m' });
    const [served, givenUp] = [await stand('5m'), await stand('5m'), await stand('1m')];
    expect(await size()).toMatchObject({ peak: 5, peakPods: 3, started: 2, waited: 3, unserved: 0 });

    clock.advance(2 * MINUTE);
    await api(`DELETE /v1/tickets/${givenUp}`);
    await api(`DELETE /v1/leases/${released.id}`);
    const last = await lease({ ticket: served, wait: '10s' });
    await api(`DELETE /v1/leases/${last.id}`);
    const hours = new Set([clock.now() - 3 * MINUTE, clock.now() + 2 * MINUTE].map(hourOf));
    clock.advance(10 * MINUTE);
    await clock
      .poll(async () => (await deps.store.tickets.lineOf('runners').page(undefined, 9)).rows)
      .toEqual([]);
    await clock.poll(async () => (await deps.store.slots.get(last.pod.uid)).leases).toEqual({});
    const figures = await size();
    expect(figures).toMatchObject({ peak: 5, started: 3, waited: 3, unserved: 2 });
    expect(figures.waitSeconds).toMatchObject({ median: minutes(2), longest: minutes(2) });
    expect(await size({ since: '5m' })).toMatchObject({ peak: 0, peakAt: null, waitSeconds: null });
    expect(await size({ namespace: 'elsewhere' })).toMatchObject({ peak: 0, waited: 0 });

    // The totals outlast the leases and the tickets.
    clock.advance(2 * HOUR);
    for (const hour of hours)
      await clock.poll(async () => (await deps.store.hours.get(String(hour)))?.dueAt).toBeUndefined();
    clock.advance(12 * HOUR);
    expect(await deps.store.leases.get(last.id)).toBeUndefined();
    expect(await size()).toEqual(figures);
  });

  test('counts jobs from their creation, and how often one has hit its memory limit', async () => {
    const { kubelet, clock, start } = await newWorld();
    const { api, url, sees } = await start({ pool: { work: 'pod', job: { name: '{labels.job}' } } });
    const size = async () => (await api('GET /v1/sizing')).body.pools[0];
    const create = (name, job, memory) =>
      kubelet.create(name, status.ready(), {
        metadata: { labels: { job } },
        spec: { containers: [{ name: 'runner', image: 'runner:1', resources: { limits: { memory } } }] },
      });
    const pods = { a: ['test', '1Gi'], b: ['test', '1Gi'], raised: ['test', '2Gi'], other: ['lint', '1Gi'] };
    for (const [name, [job, memory]] of Object.entries(pods)) await create(name, job, memory);
    await kubelet.create('pending', status.waiting());
    await sees('pending', { work: 'waiting' });
    clock.advance(MINUTE);
    await expect
      .poll(size)
      .toMatchObject({ peak: 5, started: 4, waited: 5, waitSeconds: { median: 0, longest: minutes(1) } });

    for (const name of Object.keys(pods))
      await kubelet.set(name, status.failed({ code: 137, reason: 'OOMKilled', since: -30_000 }));
    await kubelet.delete('pending');
    await sees('a', { oomKills: { count: 2, limit: '1Gi' } });
    await sees('raised', { oomKills: { count: 1, limit: '2Gi' } });
    await sees('other', { oomKills: { count: 1, limit: '1Gi' } });
    await expect
      .poll(size)
      .toMatchObject({ peak: expect.toBeOneOf([4, 5]), started: 4, waited: 5, unserved: 1 });
    const [table, explained] = await Promise.all([
      runCli(['size', '--url', url]),
      runCli(['explain', `${kubelet.namespace}/b`, '--url', url]),
    ]);
    expect(table.stdout).toMatch(/\nrunners +[45] +[45] +4 +5 +1 /);
    expect(explained.stdout).toMatch(/OOM kills: .*1Gi 2 times/);
  });
});
