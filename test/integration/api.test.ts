import { request } from 'node:http';
import Ajv from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import { expect, test } from 'vitest';
import { jobsIn } from '../support/jobs.ts';
import { status } from '../support/kubelet.ts';
import { startReceiver } from '../support/receiver.ts';
import { newWorld, withCluster } from '../support/world.ts';

const bearer = (token) => ({ authorization: `Bearer ${token}` });

withCluster('the HTTP API', () => {
  test('a real answer of every route holds to the OpenAPI document', async () => {
    const [world, receiver] = await Promise.all([newWorld(), startReceiver()]);
    const { kubelet, start } = world;
    const service = await start({
      alerts: [{ name: 'ops', type: 'webhook', url: receiver.url, groupWait: 0 }],
    });
    await kubelet.create('alive', status.ready());
    await kubelet.create('dead', status.failed());
    await jobsIn(world).create('dead', { suspend: true });
    await expect
      .poll(async () => (await service.api(`GET /v1/jobs/${kubelet.namespace}/dead`)).status)
      .toBe(200);
    await service.counts({ ready: 1, failed: 1 });
    await expect.poll(async () => (await service.api('GET /v1/incidents')).body.incidents).toHaveLength(1);
    await expect.poll(() => receiver.events.length).toBeGreaterThan(0);
    const document = (await service.api('GET /openapi.json')).body;
    const ajv = addFormats(new Ajv({ strict: false }));
    const values = { pool: 'runners', namespace: kubelet.namespace, name: 'dead' };

    const operations = Object.entries(document.paths).flatMap(([path, methods]) =>
      Object.entries(methods).map(([method, operation]) => ({ path, method, operation })),
    );
    expect(document.openapi).toBe('3.1.0');
    expect(operations.length).toBeGreaterThan(20);
    for (const { path, method, operation } of operations) {
      const id = path.includes('leases/')
        ? (await service.api('POST /v1/pools/runners/leases')).body.id
        : path.includes('incidents/')
          ? receiver.events[0].data.incident
          : receiver.events[0].id;
      const query = path.endsWith('/wait')
        ? '?timeout=0'
        : path.endsWith('/drain-plan')
          ? `?node=${kubelet.node}`
          : '';
      const answer = await service.api(
        `${method.toUpperCase()} ${path.replace(/\{(\w+)\}/g, (_, name) => values[name] ?? id)}${query}`,
      );
      const described = operation.responses[answer.status];
      expect(described, `${method} ${path} answered ${answer.status}`).toBeDefined();
      const schema = described.content?.['application/json'].schema ?? { const: '' };
      expect(
        ajv.validate({ ...schema, components: document.components }, answer.body),
        `${method} ${path}: ${ajv.errorsText()}`,
      ).toBe(true);
    }
    const asVerdict = { $ref: '#/components/schemas/Verdict', components: document.components };
    expect(ajv.validate(asVerdict, { ...(await service.pod('dead')), state: 'dead' })).toBe(false);
  });

  test('a wrong request gets a problem with a code that names the cause', async () => {
    const { start } = await newWorld();
    const { api } = await start();
    const wrong = [
      ['GET /v1/pools/nope/select', undefined, 404, 'pool-not-found', 'runners'],
      ['GET /v1/pools/runners/select?strategy=best', undefined, 400, 'invalid-request', 'strategy'],
      ['GET /v1/pools/runners/select?strategy=sticky', undefined, 400, 'invalid-request', 'key'],
      [
        'GET /v1/pools/runners/select?stratgy=random',
        undefined,
        400,
        'invalid-request',
        'did you mean "strategy"',
      ],
      ['GET /v1/pools/runners/select?wait=5', undefined, 400, 'invalid-request', 'duration'],
      ['GET /v1/pools/runners/pods?selector=a%20b', undefined, 400, 'invalid-request', 'label selector'],
      ['GET /v1/pools/runners/pods?limit=1001', undefined, 400, 'invalid-request', 'limit'],
      ['GET /v1/pools/runners/pods?state=dead', undefined, 400, 'invalid-request', 'failed'],
      ['GET /v1/history?cursor=e30', undefined, 400, 'invalid-cursor', 'cursor'],
      ['GET /v1/history?since=yesterday', undefined, 400, 'invalid-request', 'ISO 8601'],
      ['GET /v1/pods/ci/Bad%2FName', undefined, 400, 'invalid-request', 'a namespace and a name'],
      ['GET /v1/pods/ci/nobody', undefined, 404, 'pod-not-found', 'ci/nobody'],
      ['PUT /v1/leases/nope', undefined, 404, 'lease-not-found', 'lease'],
      ['POST /v1/pools/runners/leases', '{"ttl":', 400, 'invalid-request', 'JSON'],
      ['POST /v1/pools/runners/leases', { ttl: '0' }, 400, 'invalid-request', 'ttl'],
      ['POST /v1/pools/runners/leases', { key: 'k'.repeat(70_000) }, 413, 'body-too-large', '64 KB'],
      ['GET /v2/pools', undefined, 404, 'route-not-found', 'openapi'],
    ];
    for (const [line, body, code, name, words] of wrong) {
      const answer = await api(line, body);
      expect([line, answer.status, answer.headers.get('content-type')]).toEqual([
        line,
        code,
        'application/problem+json',
      ]);
      expect(answer.body).toMatchObject({ status: code, code: name, detail: expect.stringContaining(words) });
    }
  });

  test('a repeated list is joined, and any other repeat must agree', async () => {
    const { kubelet, start } = await newWorld();
    await kubelet.create('a', status.ready(), { metadata: { labels: { disk: 'ssd', zone: 'x' } } });
    await kubelet.create('b', status.ready(), { metadata: { labels: { zone: 'x' } } });
    await kubelet.create('dead', status.failed());
    const { api, counts } = await start();
    await counts({ ready: 2, failed: 1 });
    const pool = '/v1/pools/runners';
    const listed = async (query) =>
      (await api(`GET ${pool}/pods?${query}`)).body.pods.map(({ name }) => name);

    expect(await listed('state=ready&state=failed')).toEqual(['a', 'b', 'dead']);
    expect(await listed('cause=exit-error&cause=oom-killed')).toEqual(['dead']);
    expect(await listed('selector=disk&selector=zone=x')).toEqual(['a']);
    expect(await listed('limit=1&limit=1&limit=')).toEqual(['a']);
    expect((await api('GET /healthz?probe=1&probe=2')).status).toBe(200);
    for (const [line, body, code, words] of [
      [`GET ${pool}/select?exclude=a&exclude=b`, undefined, 'no-pod-available', '2 ruled out'],
      [`POST ${pool}/leases?exclude=a`, { exclude: ['b'] }, 'no-pod-available', '2 ruled out'],
      [`POST ${pool}/leases?exclude=a`, { exclude: [1] }, 'invalid-request', 'exclude'],
      [`GET ${pool}/select?key=1&key=2`, undefined, 'invalid-request', 'key: expected one value'],
      [`POST ${pool}/leases?pod=a`, { pod: 'b' }, 'invalid-request', 'pod: expected one value'],
      [`GET ${pool}/select?label=a&label=b`, undefined, 'invalid-request', 'Unknown parameter "label"'],
    ])
      expect((await api(line, body)).body, line).toMatchObject({
        code,
        detail: expect.stringContaining(words),
      });
  });

  test('the client token may pick, wait, lease and read verdicts, and no more', async () => {
    const { kubelet, start } = await newWorld();
    await kubelet.create('alive', status.ready());
    await kubelet.create('dead', status.failed());
    const wrapCluster = (cluster) => ({ ...cluster, readLog: async () => 'private' });
    const { api } = await start(
      {},
      { wrapCluster, variables: { PODVIGIL_TOKEN: 'operator-token', PODVIGIL_CLIENT_TOKEN: 'client-token' } },
    );
    const pod = `GET /v1/pods/${kubelet.namespace}/dead`;
    await expect
      .poll(async () => (await api(pod, undefined, bearer('operator-token'))).body.logTail)
      .toBe('private');
    const statuses = (line) =>
      Promise.all(
        [{}, bearer('operator-toke'), bearer('client-token'), bearer('operator-token')].map(
          async (headers) => (await api(line, undefined, headers)).status,
        ),
      );

    for (const line of ['GET /v1/pools/runners/select', `${pod}/wait`, pod, 'GET /v1/history'])
      expect(await statuses(line), line).toEqual([401, 401, 200, 200]);
    expect(await statuses('POST /v1/pools/runners/leases')).toEqual([401, 401, 201, 201]);
    for (const line of [
      'PUT /v1/reaper/pause',
      'DELETE /v1/reaper/pause',
      'PUT /v1/alerts/silence',
      'GET /v1/alerts/deliveries',
    ])
      expect(await statuses(line), line).toEqual([401, 401, 403, 200]);
    for (const line of ['GET /healthz', 'GET /readyz'])
      expect(await statuses(line), line).toEqual([200, 200, 200, 200]);
    expect((await api(pod, undefined, bearer('client-token'))).body).toMatchObject({
      state: 'failed',
      logTail: null,
    });
  });

  test('with no token, a foreign Host or Origin is refused', async () => {
    const { start } = await newWorld();
    const { url } = await start();
    const statusWith = (headers) =>
      new Promise((resolve) =>
        request(`${url}/v1/pools`, { headers }, (response) => resolve(response.resume().statusCode)).end(),
      );
    const headers = [
      {},
      { origin: url },
      { host: 'localhost:7070' },
      { host: 'localhost.example.com' },
      { origin: 'http://example.com' },
      { origin: 'null' },
    ];
    expect(await Promise.all(headers.map(statusWith))).toEqual([200, 200, 200, 403, 403, 403]);
  });
});
