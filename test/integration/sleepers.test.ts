import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { expect, onTestFinished, test, vi } from 'vitest';
import WebSocket from 'ws';
import { Client } from '../../client/client.ts';
import { HeldLease } from '../../client/held-lease.ts';
import { requestPod } from '../../client/polling.ts';
import { answerSocket } from '../../functions/api/waiting/socket-handler.ts';
import { gatewaySockets } from '../../shared/adapters/aws/sockets.ts';
import { HOUR, MINUTE, SECOND } from '../../shared/lib/time.ts';
import { status } from '../support/kubelet.ts';
import { socketGateway } from '../support/socket-gateway.ts';
import { newWorld, withCluster } from '../support/world.ts';

const variables = { PODVIGIL_TOKEN: 'token-5c1e7a90' };
const authorization = `Bearer ${variables.PODVIGIL_TOKEN}`;
const LEASES = '/v1/pools/runners/leases';

/** The service as on Lambda. A client with a socket sleeps for longer than a test waits, so only a ring can wake it. */
async function start(pool = {}, backend = 'aws') {
  const world = await newWorld(backend);
  const { clock } = world;
  const gateway = await socketGateway(
    (event) => answerSocket({ clock, secrets: async () => variables }, event),
    clock,
  );
  onTestFinished(gateway.stop);
  const wrapBackend = (backend) => ({ ...backend, sockets: gatewaySockets(gateway.url) });
  const service = await world.start({ pool }, { variables, wrapBackend });

  /** What each wait was last told. */
  const told = new Map();
  const realFetch = fetch;
  const spy = vi.spyOn(globalThis, 'fetch').mockImplementation(async (url, init) => {
    const id = new URLSearchParams(init?.headers?.['podvigil-waiter']).get('id');
    told.delete(id);
    const response = await realFetch(url, init);
    if (id) told.set(id, Number(new URLSearchParams(response.headers.get('podvigil-again') ?? '').get('in')));
    return response;
  });
  const stopping = new AbortController();
  onTestFinished(() => {
    stopping.abort();
    spy.mockRestore();
  });
  const connect = (webSocket = async () => WebSocket) =>
    new Client({ url: service.url, token: variables.PODVIGIL_TOKEN, webSocket });
  const api = (line, body, headers = {}) => service.api(line, body, { authorization, ...headers });
  return {
    ...world,
    deps: service.deps,
    gateway,
    api,
    connect,
    signal: stopping.signal,
    asleep: (count, forMs = 50 * SECOND) =>
      expect.poll(() => [...told.values()].filter((ms) => ms > forMs).length).toBe(count),
    sees: (name, state) =>
      expect
        .poll(async () => (await api(`GET /v1/pods/${world.kubelet.namespace}/${name}`)).body.state)
        .toBe(state),
    /** A client by hand, which asks only when the test says so. */
    byHand(line, socket = '') {
      const id = randomUUID();
      let memo = '';
      return async (more = '') => {
        const answer = await api(line + more, undefined, { 'podvigil-waiter': `id=${id}${socket}&${memo}` });
        const again = new URLSearchParams(answer.headers.get('podvigil-again') ?? '');
        memo = again.get('memo') ?? '';
        return { ...answer, again: Object.fromEntries(again) };
      };
    },
    async hold(client = connect()) {
      const lease = await requestPod(client, 'POST', LEASES, { wait: '20s' });
      const held = new HeldLease(client, 'runners', lease, {});
      onTestFinished(() => held.release());
      return held;
    },
  };
}

const brokenBy = async ({ signal }) => {
  await expect.poll(() => signal.aborted).toBe(true);
  return signal.reason.cause;
};
const soon = (promise) => {
  let result = 'still waiting';
  const keep = (value) => {
    result = value;
  };
  promise.then(keep, keep);
  return expect.poll(() => result);
};

withCluster('clients that sleep', () => {
  test('a holder is rung when its pod dies, on a socket that shows no token and closes when nothing waits', async () => {
    const { kubelet, gateway, hold, asleep, sees } = await start();
    await kubelet.create('a', status.ready());
    // A pick that had to wait would open a socket of its own.
    await sees('a', 'ready');
    const held = await hold();
    await asleep(1);

    await kubelet.set('a', status.failed({ code: 3 }));

    expect(await brokenBy(held)).toMatchObject({ kind: 'exit-error' });
    expect(gateway.targets).toEqual(['/dev']);
    expect(Object.keys(JSON.parse(gateway.posts[0].body))).toEqual(['ring']);
    await expect.poll(() => gateway.open.size).toBe(0);
  });

  test('a holder whose socket the gateway ends gets another, and is rung on it for a reboot', async () => {
    const { kubelet, gateway, hold, asleep, sees } = await start();
    await kubelet.create('a', status.ready());
    await sees('a', 'ready');
    const held = await hold();
    await asleep(1);

    for (const socket of gateway.open.values()) socket.terminate();
    await expect.poll(() => gateway.targets.length).toBe(2);
    await asleep(1);
    await kubelet.reboot(kubelet.node);

    expect(await brokenBy(held)).toMatchObject({ reason: 'Rebooted' });
  });

  test('waits for a pod that is yet to be made, for a group and for an idle pod share one socket', async () => {
    const { kubelet, gateway, connect, asleep, api, signal } = await start();
    const { namespace } = kubelet;
    await kubelet.create('busy', status.ready());
    const lease = (await api(`POST ${LEASES}`, { wait: '20s' })).body;
    const client = connect();
    const pod = client.wait(`${namespace}/late`, { signal });
    const group = client.waitForGroup('runners', { count: 2, signal });
    const idle = client.wait(`${namespace}/busy`, { for: 'idle', signal });
    await asleep(3);
    expect(gateway.open.size).toBe(1);

    await kubelet.create('late', status.ready());
    await api(`DELETE /v1/leases/${lease.id}`);

    await soon(Promise.all([pod, group, idle])).toMatchObject(Array(3).fill({ outcome: 'met' }));
  });

  test('a freed slot rings only the ticket whose turn it is, and passes over one that has left', async () => {
    const { kubelet, gateway, connect, asleep, api, signal } = await start({ maxLeasesPerPod: 1 });
    await kubelet.create('a', status.ready());
    const lease = (await api(`POST ${LEASES}`, { wait: '20s' })).body;
    const leaving = new AbortController();
    const served = [];
    const join = async (name, own = signal) => {
      const work = () => served.push(name) && once(signal, 'abort');
      connect()
        .withPod('runners', { wait: '10m', holder: name, signal: own, linger: 0 }, work)
        .catch(() => {});
    };
    const waiting = async () => (await api(`GET ${LEASES}`)).body.waiting.map(({ holder }) => holder);
    for (const name of ['first', 'second', 'third']) {
      await join(name, name === 'first' ? leaving.signal : signal);
      await expect.poll(waiting).toContain(name);
    }
    await asleep(3);
    leaving.abort();
    await expect.poll(waiting).toEqual(['second', 'third']);

    await api(`DELETE /v1/leases/${lease.id}`);

    await expect.poll(() => served).toEqual(['second']);
    expect(JSON.parse(gateway.posts[0].body).ring).toHaveLength(1);
    expect(await waiting()).toEqual(['third']);
  });

  test("a group's wait is spared the pool until one of its own pods has news, which a lost ring does not lose", async () => {
    const { kubelet, gateway, byHand, sees } = await start();
    const ask = byHand('GET /v1/pools/runners/wait?selector=gang=a', '&socket=closed');
    const statusOf = async () => (await ask()).status;
    expect([await statusOf(), await statusOf(), await statusOf(), await statusOf()]).toEqual([
      200, 200, 200, 304,
    ]);

    await kubelet.create('stranger', status.ready());
    await sees('stranger', 'ready');
    expect(await statusOf()).toBe(304);

    await kubelet.create('member', status.ready(), { metadata: { labels: { app: 'runner', gang: 'a' } } });
    await expect.poll(() => gateway.posts.map(({ status }) => status)).toEqual([410]);
    await expect.poll(async () => (await ask()).body.outcome).toBe('met');
  });

  test('a function that dies as it rings for a group rings when its message comes again', async () => {
    const { kubelet, deps, byHand } = await start({}, 'embedded');
    const ask = byHand('GET /v1/pools/runners/wait', '&socket=closed');
    await expect.poll(async () => (await ask()).status).toBe(304);
    const { of } = deps.store.topics;
    let hasDied = false;
    deps.store.topics.of = (channel) => {
      if (hasDied || channel !== deps.store.pods.liveIn('runners').channel) return of(channel);
      hasDied = true;
      throw new Error('the function died');
    };
    await kubelet.create('member', status.ready());
    await expect.poll(async () => (await ask()).body?.outcome).toBe('met');
    expect(hasDied).toBe(true);
  });

  test('a ticket stays active while its client sleeps, and the next one gets the slot if it never returns', async () => {
    const { kubelet, clock, byHand, api } = await start({ maxLeasesPerPod: 1 }, 'embedded');
    await kubelet.create('a', status.ready());
    const lease = (await api(`POST ${LEASES}`, { wait: '20s', ttl: '1h' })).body;
    await byHand(`POST ${LEASES}?wait=25s`, '&socket=first')();
    const second = byHand(`POST ${LEASES}?wait=25s`, '&socket=second');
    const ticket = `&ticket=${(await second()).body.ticket}`;
    clock.stop().advance(20 * SECOND);

    await api(`DELETE /v1/leases/${lease.id}`);
    await second(ticket);
    expect(await second(ticket)).toMatchObject({ status: 503, body: { position: 2 } });
    expect(Number((await second(ticket)).again.in)).toBeLessThanOrEqual(5 * SECOND);

    clock.advance(50 * SECOND);
    expect((await second(ticket)).status).toBe(201);
  });

  test('without a WebSocket a wait polls', async () => {
    const { kubelet, gateway, connect, asleep, signal } = await start({}, 'embedded');
    const waiting = connect(async () => undefined).wait(`${kubelet.namespace}/a`, { signal });
    await asleep(1, 4 * SECOND);

    await kubelet.create('a', status.ready());

    await soon(waiting).toMatchObject({ outcome: 'met' });
    expect(gateway.targets).toEqual([]);
  });

  test("a sleeping client's lease is short until it is renewed, and a plain client's has its whole ttl", async () => {
    const { kubelet, byHand, api } = await start({}, 'embedded');
    await kubelet.create('a', status.ready());
    const plain = (await api(`POST ${LEASES}`, { wait: '20s' })).body;
    const held = await api(`PUT /v1/leases/${plain.id}?wait=50ms`);
    const granted = (await byHand(`POST ${LEASES}`)()).body;

    expect([plain.ttl, held.headers.get('podvigil-again'), granted.ttl]).toEqual(['60s', null, '30s']);
    expect((await byHand(`PUT /v1/leases/${granted.id}?wait=20s`)()).body.ttl).toBe('120s');
    expect((await api('GET /v1/pools', undefined, { 'podvigil-waiter': 'id=a|b' })).status).toBe(400);
  });

  test('a pick may exclude more pods than a URL can hold', async () => {
    const { kubelet, connect } = await start({}, 'embedded');
    for (const name of ['a', 'b']) await kubelet.create(name, status.ready());
    const exclude = [...Array.from({ length: 900 }, () => randomUUID()), 'a'];

    expect((await connect().select('runners', { exclude, wait: '20s' })).pod.name).toBe('b');
  });

  test('a socket opens only with a pass that the service gave within the last minute', async () => {
    const { kubelet, gateway, clock, byHand } = await start({}, 'embedded');
    clock.stop();
    const { url, pass } = (await byHand(`GET /v1/pods/${kubelet.namespace}/a/wait`)()).again;
    const opens = (offered) =>
      once(new WebSocket(url, ['podvigil', offered]), 'open').then(
        () => true,
        () => false,
      );

    expect(url).toBe(gateway.url);
    expect(await opens(pass)).toBe(true);
    expect(await opens(pass.replace(/^\d+/, clock.now() + HOUR))).toBe(false);
    expect(await opens(variables.PODVIGIL_TOKEN)).toBe(false);
    clock.advance(2 * MINUTE);
    expect(await opens(pass)).toBe(false);
  });
});
