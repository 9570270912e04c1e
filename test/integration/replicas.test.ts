import { connect, createServer } from 'node:net';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Client } from '../../client/index.ts';
import { MINUTE, sleep } from '../../shared/lib/time.ts';
import { hasCluster } from '../support/control-plane.ts';
import { listening } from '../support/gateway.ts';
import { status, times } from '../support/kubelet.ts';
import { slowListener, sql } from '../support/postgres.ts';
import { hasPostgres, PASSWORD, startPostgres } from '../support/postgres-server.ts';
import { startReceiver } from '../support/receiver.ts';
import { newWorld } from '../support/world.ts';

const lease = async (service, body = {}) => (await service.api('POST /v1/pools/runners/leases', body)).body;
const release = (service, { id }) => service.api(`DELETE /v1/leases/${id}`);
const stored = async (env, kind) =>
  (await sql(env, `SELECT body FROM podvigil_items WHERE pk LIKE 'default#${kind}#%'`)).map(({ body }) =>
    JSON.parse(body),
  );
const hook = ({ url }) => [{ name: 'ops', type: 'webhook', url, per: 'pod', self: false }];
const heardOf = (receiver, type) =>
  receiver
    .ofType(`pod.${type}`)
    .map(({ data }) => data.name)
    .sort();

/** Passes each new connection on to the URL that `choose` names, as a Service does. */
async function balancer(choose) {
  const server = await listening(
    createServer((near) => {
      const far = connect(Number(new URL(choose()).port), '127.0.0.1').on('error', () => near.destroy());
      near
        .on('close', () => far.destroy())
        .pipe(far)
        .pipe(near);
    }),
  );
  return Object.assign(server, { host: `127.0.0.1:${server.address().port}` });
}

describe.skipIf(!hasCluster || !hasPostgres)('replicas on postgres', () => {
  test('caps, the line and the reap budget hold across three, and the leader may be killed', async () => {
    const { kubelet, env, spawn } = await newWorld('postgres');
    const receiver = await startReceiver();
    const settings = {
      pool: { maxLeasesPerPod: 2, logTail: 0, reap: { mode: 'on', failedAfter: '3s' } },
      reaper: { maxPerMinute: 4 },
      alerts: hook(receiver),
    };
    await kubelet.create('runner', status.ready());
    const leader = await spawn(settings);
    await leader.sees('runner', 'ready');
    const others = await times(2, () => spawn(settings));
    const all = [leader, ...others];

    const held = (await times(18, (i) => lease(all[i % 3], { ttl: '5m' }))).filter(({ id }) => id);
    expect(held).toHaveLength(2);

    // The delay has every replica's sweep ask for each pod at the same moment.
    const dead = [...'012345'].map((i) => `dead-${i}`);
    await times(6, (i) => kubelet.create(dead[i], status.failed()));
    const waitsItsTurn = async () => (await stored(env, 'pod')).filter(({ reap }) => reap.delayed).length;
    await expect.poll(async () => [heardOf(receiver, 'reaped').length, await waitsItsTurn()]).toEqual([4, 2]);
    expect(await kubelet.names()).toHaveLength(3);
    expect(heardOf(receiver, 'failed').length).toBeLessThanOrEqual(6);

    const [order, holders] = [[], [...'abcdef']];
    const tickets = [];
    for (const [i, holder] of holders.entries())
      tickets.push((await lease(all[i % 3], { wait: '10ms', ticketTtl: '1m', holder })).ticket);
    await leader.kill();
    // Each comes back through another replica, and the last comes first.
    const served = holders
      .map((_, i) => 5 - i)
      .map(async (i) => {
        const [via, terms] = [others[i % 2], { ticket: tickets[i], wait: '20s', holder: holders[i] }];
        let granted = {};
        while (!granted.id) granted = await lease(via, terms);
        order.push(holders[i]);
        await release(via, granted);
      });
    await release(others[0], held[0]);
    await Promise.all(served);
    expect(order).toEqual(holders);

    await kubelet.set('runner', status.failed());
    const renewed = async () => (await others[1].api(`PUT /v1/leases/${held[1].id}?wait=2s`)).body;
    await expect.poll(renewed).toMatchObject({ status: 'broken', cause: { kind: 'exit-error' } });
    await expect.poll(() => heardOf(receiver, 'failed')).toEqual([...dead, 'runner']);
  });

  test('a replica that hears late lets nobody pass the line', async () => {
    const { kubelet, env, start, spawn } = await newWorld('postgres');
    const settings = { pool: { maxLeasesPerPod: 1 } };
    await kubelet.create('runner', status.ready());
    const network = await slowListener(env);
    const prompt = await start(settings);
    const late = await spawn(settings, { variables: network.env });
    expect((await late.api('GET /v1/pools/runners/select?wait=20s')).status).toBe(200);

    // The late one goes on seeing a free slot and an empty line.
    network.hold();
    const first = await lease(prompt);
    const { ticket } = await lease(prompt, { wait: '10ms', ticketTtl: '1m' });
    await release(prompt, first);
    const newcomer = lease(late);
    await Promise.race([newcomer, sleep(500)]);
    network.release();
    expect(await newcomer).toMatchObject({ status: 503 });
    await expect.poll(() => lease(late, { ticket })).toMatchObject({ status: 'held' });
  });

  test('one that stops gives up the lead at once, and answers until its delay is over', async () => {
    const { env, spawn } = await newWorld('postgres');
    const stopping = await spawn({}, { args: ['--shutdown-delay', '10s'] });
    await expect.poll(() => stored(env, 'watcher')).toMatchObject([{ leader: expect.anything() }]);
    stopping.child.kill('SIGTERM');
    await expect.poll(async () => (await stored(env, 'watcher'))[0].leader).toBeUndefined();
    const { status, headers } = await stopping.api('GET /v1/pools');
    expect([status, headers.get('connection')]).toEqual([200, 'close']);
  });

  test('the clients of a replica that has lost the database get to another', async () => {
    const { kubelet, env, start, spawn } = await newWorld('postgres');
    await kubelet.create('runner', status.ready());
    const sound = await start();
    const link = await balancer(() => env.PODVIGIL_DATABASE_URL);
    const url = Object.assign(new URL(env.PODVIGIL_DATABASE_URL), { host: link.host });
    const cutOff = await spawn({}, { variables: { PODVIGIL_DATABASE_URL: url.href } });
    const routes = { next: [], otherwise: cutOff.url };
    const front = async () =>
      new Client({ url: `http://${(await balancer(() => routes.next.shift() ?? routes.otherwise)).host}` });
    const [client, name] = [await front(), `${kubelet.namespace}/runner`];
    const waiting = client.wait(name, { for: 'stopped' });
    const working = client
      .withPod('runners', {}, (_, signal) => sleep(MINUTE, signal))
      .catch((error) => error);
    await expect
      .poll(async () => (await cutOff.api('GET /metrics')).body)
      .toMatch(/^podvigil_open_waits 2$/m);
    expect((await cutOff.api('GET /servingz')).status).toBe(200);

    routes.otherwise = sound.url;
    for (const socket of link.close().sockets) socket.destroy();
    await expect.poll(async () => (await sound.api('GET /metrics')).body).toMatch(/^podvigil_open_waits 2$/m);
    expect((await cutOff.api('GET /servingz')).status).toBe(503);
    // Until the probe has taken it out of the Service, a new call may still come to it.
    routes.next = [cutOff.url];
    expect(await (await front()).select('runners')).toMatchObject({ pod: { name: 'runner' } });

    await kubelet.set('runner', status.failed());
    expect(await waiting).toMatchObject({ outcome: 'met' });
    expect(await working).toMatchObject({ name: 'LeaseBrokenError', cause: { kind: 'exit-error' } });
  });

  test('a restart of the database is sat out: 503s, no delete, and no lease, place or alert lost', async () => {
    const server = await startPostgres();
    onTestFinished(server.stop);
    const { kubelet, env, clock, start } = await newWorld('postgres');
    env.PODVIGIL_DATABASE_URL = server.url;
    const receiver = await startReceiver();
    const settings = {
      pool: { maxLeasesPerPod: 1, logTail: 0, reap: { mode: 'on', failedAfter: '1m' } },
      alerts: hook(receiver),
    };
    await kubelet.create('runner', status.ready());
    await kubelet.create('due', status.failed());
    const replicas = [await start(settings), await start(settings)];
    const held = await lease(replicas[0], { wait: '20s', ttl: '1m', holder: 'job' });
    const { ticket } = await lease(replicas[1], { wait: '10ms', ticketTtl: '1m' });
    const waiting = new Client({ url: replicas[1].url }).wait(`${kubelet.namespace}/late`, {
      for: 'stopped',
      reconnectFor: '2m',
    });
    await replicas[1].sees('due', 'failed');

    await server.down('immediate');
    await kubelet.create('late', status.failed());
    for (const { api, lines } of replicas) {
      for (const request of [
        'GET /v1/pools',
        'GET /v1/pools/runners/select',
        `PUT /v1/leases/${held.id}`,
        'GET /v1/history',
      ])
        expect((await api(request)).body, request).toMatchObject({ status: 503, code: 'busy' });
      expect((await api('GET /healthz')).status).toBe(200);
      expect(lines.join()).toContain('the database is away');
    }
    clock.stop().advance(1.25 * MINUTE);
    await sleep(200);
    expect(await kubelet.names()).toEqual(['due', 'late', 'runner']);

    // Time stands still, so the holder is back in time however slow the machine is.
    await server.up();
    await expect.poll(() => lease(replicas[1], { ticket })).toMatchObject({ code: 'no-pod-available' });
    const rejoined = await lease(replicas[1], { pod: 'runner', rejoin: held.id });
    expect(rejoined).toMatchObject({ status: 'held' });
    clock.resume();
    expect(await waiting).toMatchObject({ outcome: 'met' });
    await clock.poll(() => heardOf(receiver, 'reaped')).toEqual(['due', 'late']);
    expect(heardOf(receiver, 'failed')).toContain('late');
    for (const { lines } of replicas) expect(lines.join()).not.toContain(PASSWORD);
  });
});
