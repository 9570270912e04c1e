import { expect, test } from 'vitest';
import { Client } from '../../client/index.ts';
import { MINUTE, SECOND } from '../../shared/lib/time.ts';
import { runCli, startCli } from '../support/cli.ts';
import { status, times } from '../support/kubelet.ts';
import { BACKENDS, newWorld, withCluster } from '../support/world.ts';

const ONE_EACH = { pool: { maxLeasesPerPod: 1 } };
const lease = async (service, body = {}) => (await service.api('POST /v1/pools/runners/leases', body)).body;
const release = (service, { id }) => service.api(`DELETE /v1/leases/${id}`);
const listing = async (service) => (await service.api('GET /v1/pools/runners/leases')).body;
const inLine = (service, holders) =>
  expect.poll(async () => (await listing(service)).waiting.map(({ holder }) => holder)).toEqual(holders);

withCluster('the line of a full pool', () => {
  test.each(BACKENDS)(
    'is served in order, across requests, processes and a restart (%s)',
    async (backend) => {
      const { kubelet, start, spawn } = await newWorld(backend);
      await kubelet.create('runner', status.ready());
      let crashing = await spawn(ONE_EACH);
      const services = backend === 'embedded' ? [crashing] : [crashing, await start(ONE_EACH)];
      const first = await lease(crashing, { wait: '20s', ttl: '5m' });

      const [order, holders] = [[], [...'01234567']];
      const jobs = [];
      const heard = new Map();
      for (const [i, holder] of holders.entries()) {
        const client = new Client({ url: services[i % services.length].url });
        jobs.push(
          client.withPod(
            'runners',
            { wait: '2m', holder, onQueued: (position) => heard.set(holder, position) },
            () => order.push(holder),
          ),
        );
        await expect.poll(() => heard.has(holder)).toBe(true);
      }
      await inLine(services.at(-1), holders);
      await crashing.kill();
      crashing = await spawn(ONE_EACH, { args: ['--port', new URL(crashing.url).port] });
      await release(crashing, first);
      expect((await lease(crashing)).code).toBe('no-pod-available');
      await Promise.all(jobs);
      expect(order).toEqual(holders);
    },
  );

  test('a ticket keeps its place, blocks nobody whom it does not compete with, and lapses', async () => {
    const { kubelet, clock, start } = await newWorld();
    await kubelet.create('small', status.ready());
    await kubelet.create('large', status.ready(), { metadata: { labels: { size: 'large' } } });
    const service = await start(ONE_EACH);
    await service.counts({ ready: 2 });
    const [small, large] = await times(2, (i) => lease(service, { pod: ['small', 'large'][i], ttl: '1h' }));
    const ask = (body) => lease(service, { wait: '1ms', ticketTtl: '1m', ...body });

    const picky = await ask({ selector: 'size=large', holder: 'picky' });
    const named = await ask({ pod: 'large', holder: 'named' });
    const [early, late] = [await ask({ holder: 'early' }), await ask({ holder: 'late' })];
    expect([picky, named, early, late]).toMatchObject(
      [1, 2, 3, 4].map((position) => ({ status: 503, position })),
    );
    expect((await service.api('GET /v1/pools/runners/demand')).body).toEqual({
      leases: 2,
      waiting: 4,
      selectable: 2,
      desiredPods: 6,
    });
    for (const [selector, waiting] of Object.entries({
      'size=large': 4,
      'size=small': 3,
      '!size': 3,
      zone: 4,
    }))
      expect(
        (await service.api(`GET /v1/pools/runners/demand?selector=${selector}`)).body.waiting,
        selector,
      ).toBe(waiting);

    await release(service, small);
    expect((await service.api('GET /v1/pools/runners/select')).status).toBe(503);
    expect(await ask({ ticket: late.ticket })).toMatchObject({ ticket: late.ticket, position: 4 });
    expect((await ask({ ticket: early.ticket, holder: 'early', key: 'k', ttl: '1h' })).pod.name).toBe(
      'small',
    );
    const { leases } = await listing(service);
    expect(leases).toMatchObject([
      { holder: null },
      { holder: 'early', key: 'k', status: 'held', pod: { name: 'small' } },
    ]);
    expect(JSON.stringify(await listing(service))).not.toMatch(new RegExp(`${large.id}|${late.ticket}`));

    // One leaves and the other never comes back, so the slot goes to the last.
    await release(service, large);
    await service.api(`DELETE /v1/tickets/${picky.ticket}`);
    expect(await ask({ ticket: late.ticket, ticketTtl: '5m' })).toMatchObject({ position: 2 });
    const waiting = lease(service, { ticket: late.ticket, wait: '25s' });
    clock.advance(MINUTE);
    expect(((await waiting).pod ?? (await ask({ ticket: late.ticket })).pod).name).toBe('large');
    expect(await ask({ pod: 'large', ticket: named.ticket })).toMatchObject({
      ticket: named.ticket,
      position: 1,
    });
    const metrics = (await service.api('GET /metrics')).body;
    expect(metrics).toContain('podvigil_queue_length{pool="runners"} 1');
    expect(metrics).toContain('podvigil_queue_seconds_count{pool="runners"} 2');
  });

  test('a client that hangs up holds nobody back, and a new pod serves the line', async () => {
    const { kubelet, clock, start } = await newWorld();
    const service = await start(ONE_EACH);
    const leaving = new AbortController();
    const body = JSON.stringify({ wait: '25s', holder: 'leaves' });
    const left = fetch(`${service.url}/v1/pools/runners/leases`, {
      method: 'POST',
      body,
      signal: leaving.signal,
    });
    await inLine(service, ['leaves']);
    const waiting = lease(service, { wait: '25s', holder: 'stays' });
    await inLine(service, ['leaves', 'stays']);
    clock.stop();
    leaving.abort();
    await left.catch(() => {});
    await inLine(service, ['stays']);
    clock.resume();
    await kubelet.create('runner', status.ready());
    expect((await waiting).pod.name).toBe('runner');
  });

  test("a lease that is renewed outlives its ttl, and its renewals leave the pod's item alone", async () => {
    const { kubelet, clock, start } = await newWorld();
    const { metadata } = await kubelet.create('runner', status.ready());
    const service = await start(ONE_EACH);
    const held = await lease(service, { pod: 'runner', ttl: '1m' });
    const slots = await service.deps.store.slots.get(metadata.uid);
    clock.advance(40 * SECOND);
    expect((await service.api(`PUT /v1/leases/${held.id}`)).body.status).toBe('held');
    expect(await service.deps.store.slots.get(metadata.uid)).toEqual(slots);
    clock.advance(40 * SECOND);
    expect((await lease(service)).code).toBe('no-pod-available');
    clock.advance(20 * SECOND);
    expect((await lease(service)).status).toBe('held');
    expect((await service.api(`PUT /v1/leases/${held.id}`)).status).toBe(404);
  });

  test('commands show their position, and sit out an outage at the start only when told to wait', async () => {
    const { kubelet, spawn } = await newWorld();
    await kubelet.create('runner', status.ready());
    const before = await spawn(ONE_EACH);
    const env = { PODVIGIL_URL: before.url };
    const held = await lease(before, { wait: '20s', ttl: '5m' });
    await before.kill();

    const run = (...flags) => startCli(['run', '--pool', 'runners', ...flags, '--', 'echo', 'ran'], { env });
    const patient = run('--wait', '2m', '--holder', 'job-1');
    const idle = startCli(['wait', `${kubelet.namespace}/runner`, '--for', 'idle', '--timeout', '2m'], {
      env,
    });
    const [hasty, open, waitsByDefault] = await Promise.all([
      run().done,
      run('--wait', '2m', '--fail-open').done,
      runCli(['wait', 'ci/runner'], { env }),
    ]);
    expect([hasty, open, waitsByDefault]).toMatchObject([
      { code: 69 },
      { code: 0, stdout: 'ran\n' },
      { code: 69 },
    ]);

    const service = await spawn(ONE_EACH, { args: ['--port', new URL(before.url).port] });
    await expect.poll(() => patient.stderr).toMatch(/position 1 in line.*1 fully leased/);
    expect((await runCli(['leases'], { env })).stdout).toMatch(/held .*runner.*\n.*waiting \(1\) .*job-1/);
    expect(idle.code).toBeUndefined();
    await release(service, held);
    expect(await patient.done).toMatchObject({ code: 0, stdout: 'ran\n' });
    expect((await idle.done).code).toBe(0);
  });
});
