/** Nothing that a caller sends is taken on its word, and no client can harm the others. */

import { expect, test } from 'vitest';
import { MINUTE, SECOND } from '../../shared/lib/time.ts';
import { runCli } from '../support/cli.ts';
import { status, times } from '../support/kubelet.ts';
import { newWorld, withCluster } from '../support/world.ts';

const lease = async ({ api }, body = {}) => (await api('POST /v1/pools/runners/leases', body)).body;
const release = ({ api }, { id }) => api(`DELETE /v1/leases/${id}`);
const queue = (service, body = {}) => lease(service, { wait: '1ms', ticketTtl: '5m', ...body });

async function setUp(pool, names = ['runner'], options = {}) {
  const world = await newWorld();
  await times(names.length, (i) => world.kubelet.create(names[i], status.ready()));
  const service = await world.start({ pool }, options);
  await service.counts({ ready: names.length });
  return { ...world, service };
}

withCluster('rejoin', () => {
  test('a made-up or released id passes neither the line nor a drain', async () => {
    const { kubelet, service } = await setUp({ maxLeasesPerPod: 1, holdDrains: '1h' });
    const first = await lease(service);
    const { ticket } = await queue(service);
    await release(service, first);
    const ids = [first.id, `${first.pod.uid}_${'0'.repeat(20)}`];
    const codes = () => times(2, async (i) => (await lease(service, { pod: 'runner', rejoin: ids[i] })).code);
    expect(await codes()).toEqual(['no-pod-available', 'no-pod-available']);

    await service.api(`DELETE /v1/tickets/${ticket}`);
    await kubelet.patchNode(kubelet.node, { spec: { unschedulable: true } });
    await service.sees('runner', { selectable: false });
    expect(await codes()).toEqual(['no-pod-available', 'no-pod-available']);
  });

  test('an expired lease that was never renewed can be sent twice before any sweep has seen it', async () => {
    const { service } = await setUp({ maxLeasesPerPod: 1 });
    const first = await lease(service, { ttl: '10m' });
    const [uid, key] = first.id.split('_');
    // The slots stay due in ten minutes, so no sweep comes.
    await service.deps.store.slots.update(uid, (slots) => ({
      ...slots,
      leases: { [key]: { ...slots.leases[key], expiresAt: service.deps.clock.now() - SECOND } },
    }));
    const rejoin = () => lease(service, { pod: 'runner', rejoin: first.id });
    const resumed = await rejoin();
    expect(resumed).toMatchObject({ status: 'held', rejoined: true });
    expect((await rejoin()).id).toBe(resumed.id);
  });

  test('an expired lease passes the line once, however often it is sent, and only for a while', async () => {
    const { clock, service } = await setUp({ maxLeasesPerPod: 2 });
    const [early, late] = await times(2, () => lease(service, { ttl: '5s' }), 1);
    const waitTwice = () => times(2, () => queue(service), 1);
    await waitTwice();
    clock.advance(6 * SECOND);
    const rejoin = ({ id }) => lease(service, { pod: 'runner', rejoin: id });
    const resumed = await rejoin(early);
    expect(resumed).toMatchObject({ status: 'held', rejoined: true });
    expect((await rejoin(early)).id).toBe(resumed.id);
    await release(service, resumed);
    expect((await rejoin(early)).code).toBe('no-pod-available');

    clock.advance(4 * MINUTE);
    await times(2, () => queue(service, { pod: 'runner' }), 1);
    clock.advance(90 * SECOND);
    await expect.poll(async () => (await rejoin(late)).code).toBe('no-pod-available');
  });
});

withCluster('a ticket', () => {
  test('gets its place back once for the same pod, and never while its lease is held', async () => {
    const { service } = await setUp({ maxLeasesPerPod: 1 });
    const first = await lease(service);
    const [greedy, next] = await times(2, () => queue(service), 1);
    await release(service, first);
    const reuse = () => queue(service, { ticket: greedy.ticket, reuseTicket: true });

    const served = await reuse();
    const whileHeld = await reuse();
    expect(whileHeld).toMatchObject({ position: 2 });
    await release(service, served);
    const again = await reuse();
    expect(again.status).toBe('held');
    await release(service, again);
    expect((await reuse()).code).toBe('no-pod-available');
    expect((await queue(service, { ticket: next.ticket })).status).toBe('held');
  });

  test('that many requests send at once is served once', async () => {
    const { kubelet, service } = await setUp({ maxLeasesPerPod: 4 }, []);
    const { ticket } = await queue(service);
    await times(3, () => queue(service));
    await kubelet.create('runner', status.ready());
    await service.sees('runner', 'ready');
    const answers = await times(4, () => lease(service, { ticket }));
    expect(answers.filter(({ id }) => id)).toHaveLength(1);
    expect((await service.api('GET /v1/pools/runners/demand')).body).toMatchObject({ leases: 1, waiting: 3 });
  });

  test('with a long list of exclusions keeps no slot that it will not take', async () => {
    const { service } = await setUp({ maxLeasesPerPod: 1 });
    const exclude = [...Array.from({ length: 300 }, (_, i) => `other-${i}`), 'runner'];
    expect(await queue(service, { exclude })).toMatchObject({ position: 1 });
    expect((await lease(service)).status).toBe('held');
  });
});

withCluster('an operator', () => {
  test('reaches every lease and every place in line, page by page', async () => {
    const { service } = await setUp({ maxLeasesPerPod: 3 }, ['a', 'b']);
    await times(6, (i) => lease(service, { holder: `holds-${i}`, ttl: '1h' }), 1);
    await times(7, (i) => queue(service, { holder: `waits-${i}` }), 1);
    const pages = [];
    do {
      const from = pages.length > 0 ? `&cursor=${pages.at(-1).cursor}` : '';
      pages.push((await service.api(`GET /v1/pools/runners/leases?limit=2${from}`)).body);
    } while (pages.at(-1).cursor);
    const holders = (part) => pages.flatMap((page) => page[part].map(({ holder }) => holder));
    expect(holders('leases').sort()).toEqual([...'012345'].map((i) => `holds-${i}`));
    expect(holders('waiting')).toEqual([...'0123456'].map((i) => `waits-${i}`));
    expect(pages.map(({ truncated }) => truncated)).toEqual([true, true, true, false]);
  });

  test('gets the leases that are in trouble first', async () => {
    const { kubelet, service } = await setUp({}, ['a', 'b', 'c']);
    const held = await times(3, (i) => lease(service, { pod: 'abc'[i], ttl: '1h' }), 1);
    const last = held.map(({ pod }) => pod).sort((a, b) => (a.uid < b.uid ? -1 : 1))[2];
    await kubelet.delete(last.name, 30);
    await expect
      .poll(async () => (await service.api('GET /v1/pools/runners/leases?limit=1')).body.leases)
      .toMatchObject([{ status: 'draining', pod: { name: last.name } }]);
  });

  test('can list and end any lease, and its holder hears', async () => {
    const variables = { PODVIGIL_TOKEN: 'the-operator', PODVIGIL_CLIENT_TOKEN: 'the-client' };
    const { kubelet, start, clock } = await newWorld();
    await kubelet.create('runner', status.ready());
    const service = await start({ pool: { maxLeasesPerPod: 1 } }, { variables });
    const [operator, client] = Object.values(variables).map((token) => ({
      api: (line, body = undefined) => service.api(line, body, { authorization: `Bearer ${token}` }),
    }));
    const held = await lease(client, { ttl: '24h', wait: '20s' });
    const listed = async ({ api }) => (await api('GET /v1/pools/runners/leases')).body.leases[0];
    const { id } = await listed(operator);
    expect(await listed(client)).not.toHaveProperty('id');
    expect((await release(client, { id })).status).toBe(403);
    expect((await operator.api(`PUT /v1/leases/${id}`)).status).toBe(404);

    const renewal = client.api(`PUT /v1/leases/${held.id}?wait=25s`);
    const env = { PODVIGIL_TOKEN: variables.PODVIGIL_TOKEN, PODVIGIL_URL: service.url };
    expect((await runCli(['leases', 'end', id], { env })).code).toBe(0);
    expect((await renewal).body).toMatchObject({ status: 'broken', cause: { by: 'operator' } });
    const away = await lease(client, { ttl: '5s' });
    expect(away.status).toBe('held');
    // A holder that asks only after its lease would have expired hears too.
    await release(operator, await listed(operator));
    await clock.advance(10_000);
    expect((await client.api(`PUT /v1/leases/${away.id}`)).body.status).toBe('broken');

    const metrics = await Promise.all(
      [service, client].map(async ({ api }) => (await api('GET /metrics')).status),
    );
    expect(metrics).toEqual([401, 200]);
  });
});

withCluster('with no token', () => {
  test("another page's image joins no line, though its link may open the dashboard", async () => {
    const { service } = await setUp({}, []);
    const from = async (site, path) =>
      (await service.api(`GET ${path}`, undefined, { 'sec-fetch-site': site })).status;
    const select = '/v1/pools/runners/select?wait=1ms&ticketTtl=5m';
    expect([await from('cross-site', select), await from('same-site', select)]).toEqual([403, 403]);
    expect((await service.api('GET /v1/pools/runners/demand')).body.waiting).toBe(0);
    expect([await from('same-origin', '/v1/pools'), await from('cross-site', '/openapi.json')]).toEqual([
      200, 200,
    ]);
  });
});
