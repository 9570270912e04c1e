import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { reloadConfig } from '../../server/reload.ts';
import { configFrom } from '../../shared/config/load.ts';
import { KubeError } from '../../shared/lib/errors.ts';
import { SECOND } from '../../shared/lib/time.ts';
import { startGitLab, TOKEN } from '../support/ci-systems.ts';
import { runCli } from '../support/cli.ts';
import { createKubelet, status, unique } from '../support/kubelet.ts';
import { startReceiver } from '../support/receiver.ts';
import { newWorld, withCluster } from '../support/world.ts';

const READ = { apiGroups: [''], resources: ['pods'], verbs: ['get'] };
const LOGS = { apiGroups: [''], resources: ['pods/log'], verbs: ['get'] };
const onPools = (verb, more = {}) => ({
  apiGroups: ['podvigil.dev'],
  resources: ['pools'],
  verbs: [verb],
  ...more,
});
const variables = { PODVIGIL_TOKEN: 'the-operator', PODVIGIL_CLIENT_TOKEN: 'the-client' };

/** Two teams that share one pool over all namespaces. The other team also has a pool of its own. */
async function setUp(wrapCluster = (cluster) => cluster, { shared = {}, ...settings } = {}) {
  const world = await newWorld();
  const { plane, kubelet: ours } = world;
  const theirs = await createKubelet(plane.kube);
  const labels = { shared: unique('pool') };
  const create = (team, name, state, { node = team.node, annotations = {} } = {}) =>
    team.create(name, state, { node, metadata: { labels, annotations } });
  const pools = {
    shared: {
      namespace: '*',
      selector: `shared=${labels.shared}`,
      container: 'runner',
      maxLeasesPerPod: 1,
      ...shared,
    },
    'hush-pool': { namespace: theirs.namespace },
  };
  const service = await world.start(
    { pools, auth: { kubernetes: { audience: 'podvigil' } }, ...settings },
    { variables, wrapCluster },
  );
  const as =
    (token) =>
    (line, body = undefined) =>
      service.api(line, body, { authorization: `Bearer ${token}` });

  const accounts = `/api/v1/namespaces/${ours.namespace}/serviceaccounts`;
  const tokenOf = async (name, spec = {}) =>
    (await plane.kube('POST', `${accounts}/${name}/token`, { spec: { audiences: ['podvigil'], ...spec } }))
      .status.token;
  /** A service account with these rules in its own namespace, or across the cluster. */
  async function account(rules, kind = 'Role') {
    const metadata = { name: unique('account') };
    const rbac = `/apis/rbac.authorization.k8s.io/v1${kind === 'Role' ? `/namespaces/${ours.namespace}` : ''}/${kind.toLowerCase()}`;
    const subject = { kind: 'ServiceAccount', namespace: ours.namespace, ...metadata };
    await plane.kube('POST', accounts, { metadata });
    await plane.kube('POST', `${rbac}s`, { metadata, rules });
    await plane.kube('POST', `${rbac}bindings`, {
      metadata,
      roleRef: { kind, ...metadata },
      subjects: [subject],
    });
    // The API server learns of a binding from a watch, and podvigil would keep an early no.
    const mayAct = async ({
      apiGroups: [group],
      resources: [path],
      verbs: [verb],
      resourceNames: [name] = [],
    }) => {
      const [resource, subresource] = path.split('/');
      const resourceAttributes = { group, resource, subresource, verb, name, namespace: ours.namespace };
      const spec = { user: `system:serviceaccount:${ours.namespace}:${metadata.name}`, resourceAttributes };
      return (await plane.kube('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', { spec })).status
        .allowed;
    };
    if (rules[0]) await expect.poll(() => mayAct(rules[0])).toBe(true);
    const token = await tokenOf(metadata.name);
    const withdraw = async () => {
      await plane.kube('DELETE', `${rbac}bindings/${metadata.name}`);
      await expect.poll(() => mayAct(rules[0])).toBe(false);
    };
    return { ...metadata, token, api: as(token), withdraw };
  }
  const operator = as(variables.PODVIGIL_TOKEN);
  const counts = (expected) =>
    expect.poll(async () => (await operator('GET /v1/pools')).body.pools[0].counts).toMatchObject(expected);
  return { ...world, ours, theirs, create, service, as, account, tokenOf, operator, counts };
}

withCluster('with auth.kubernetes', () => {
  test("no route shows a team another's pods, counts, holders or pools", async () => {
    const { plane, ours, theirs, create, service, account, operator, counts } = await setUp();
    await Promise.all([
      create(ours, 'own', status.ready()),
      create(theirs, 'hush-ready', status.ready()),
      create(theirs, 'hush-leased', status.ready()),
      create(theirs, 'hush-failed', status.failed()),
      create(theirs, 'hush-gone', status.failed()).then(() => theirs.delete('hush-gone')),
    ]);
    await counts({ ready: 3, failed: 1, gone: 1 });
    const asked = { pod: `${theirs.namespace}/hush-leased`, holder: 'hush-holder', key: 'hush-key' };
    const lease = (await operator('POST /v1/pools/shared/leases', asked)).body;
    const { ticket } = (
      await operator('POST /v1/pools/shared/leases', { ...asked, wait: '1ms', ticketTtl: '5m' })
    ).body;
    await operator('PUT /v1/reaper/pause?pool=hush-pool');
    const template = {
      metadata: { labels: (await theirs.get('hush-ready')).metadata.labels },
      spec: { restartPolicy: 'Never', containers: [{ name: 'hush', image: 'hush' }] },
    };
    await plane.kube('POST', `/apis/batch/v1/namespaces/${theirs.namespace}/jobs`, {
      metadata: { name: 'hush-job' },
      spec: { template },
    });
    const resumeOf = async (path) => (await operator(`GET /v1/${path}/wait?timeout=0`)).body.resume;
    /** What the other team was given, to be sent wherever a route takes its like. */
    const foreign = {
      resume: await Promise.all(
        [`jobs/${theirs.namespace}/hush-job`, `pods/${theirs.namespace}/hush-failed`].map(resumeOf),
      ),
      uid: [lease.pod.uid],
      pod: [lease.pod.uid],
      rejoin: [lease.id],
      ticket: [ticket],
      cursor: [
        (await operator('GET /v1/history?limit=1')).body.cursor,
        (await operator('GET /v1/pods?limit=1')).body.cursor,
      ],
    };
    const team = await account([READ, LOGS, onPools('use')]);

    const { paths } = (await service.api('GET /openapi.json')).body;
    const answers = {};
    for (const [path, operations] of Object.entries(paths)) {
      for (const [method, { parameters, security }] of Object.entries(operations)) {
        const takes = (wanted) => parameters.some(({ name }) => name === wanted);
        const values = {
          pool: 'shared',
          namespace: theirs.namespace,
          name: 'hush-ready',
          id: lease.id,
          ticket: '0',
        };
        const url = path.replace(/\{(\w+)\}/g, (_, name) => values[name]);
        const query = [takes('timeout') && 'timeout=0', takes('state') && 'state=gone,failed,ready']
          .filter(Boolean)
          .join('&');
        const line = `${method.toUpperCase()} ${url}?${query}`;
        expect((await service.api(line)).status, line).toBe(security.length > 0 ? 401 : 200);
        const { status, body } = await team.api(line);
        expect(JSON.stringify(body).replace(`in namespace ${theirs.namespace}.`, ''), line).not.toMatch(
          new RegExp(`hush|${theirs.namespace}|${theirs.node}`),
        );
        answers[`${method} ${path}`] = { status, body };
        if (path.includes('{namespace}') || /reaper|alerts/.test(path)) expect(status, line).toBe(403);
      }
    }
    let tried = 0;
    for (const [path, operations] of Object.entries(paths))
      for (const [method, { parameters, requestBody }] of Object.entries(operations)) {
        const own = { pool: 'shared', namespace: ours.namespace, name: 'nothing' };
        const names = [
          ...parameters.map(({ name }) => name),
          ...Object.keys(requestBody?.content['application/json'].schema.properties ?? {}),
        ];
        for (const [name, values] of Object.entries(foreign).filter(
          ([name]) => names.includes(name) && !path.includes('tickets'),
        ))
          for (const value of values) {
            const query = new URLSearchParams({
              [name]: value,
              ...(names.includes('timeout') && { timeout: '0' }),
              ...(names.includes('rejoin') && { pod: 'own' }),
            });
            const line = `${method.toUpperCase()} ${path.replace(/\{(\w+)\}/g, (_, each) => own[each])}?${query}`;
            const { body } = await team.api(line);
            const decoded = [body.cursor, body.resume].map((token) =>
              Buffer.from(token ?? '', 'base64url').toString('latin1'),
            );
            expect(JSON.stringify([body, decoded]), line).not.toMatch(
              new RegExp(`hush|${theirs.namespace}|${theirs.node}`),
            );
            tried++;
          }
      }
    expect(tried).toBeGreaterThan(20);
    expect((await team.api('GET /metrics')).status).toBe(403);

    expect(answers['get /v1/pools'].body.pools).toMatchObject([
      { namespace: ours.namespace, counts: { ready: 1, failed: 0, gone: 0 } },
    ]);
    expect(answers['get /v1/pools/{pool}/select'].body.pod.name).toBe('own');
    expect(answers['put /v1/leases/{id}'].status).toBe(403);
    expect(answers['get /v1/sizing'].body.pools).toMatchObject([{ peak: 1, started: 1, waited: 0 }]);
    // The other team adds a lease, a place in line, and two jobs that failed.
    expect((await operator('GET /v1/sizing?pool=shared')).body.pools).toMatchObject([
      { started: 4, waited: 3 },
    ]);
    expect(
      answers['get /v1/history/deaths'].body.buckets.flatMap(({ counts }) => Object.keys(counts)),
    ).toEqual([]);
    // Its own lease has made its one pod full, and the line has only its own later requests.
    expect((await team.api('GET /v1/pools/shared/demand')).body).toMatchObject({ leases: 1, selectable: 1 });
    expect((await team.api('GET /v1/pools/shared/select')).body).toMatchObject({
      detail: 'No pod of pool shared can take work: 1 fully leased.',
      counts: { ready: 1, failed: 0 },
    });
    for (const pod of [`${theirs.namespace}/hush-ready`, `${theirs.namespace}/nobody`])
      expect((await team.api('POST /v1/pools/shared/leases', { pod })).status).toBe(403);
    expect((await team.api('POST /v1/pools/shared/leases', { pod: 'hush-ready' })).status).toBe(404);
    expect((await team.api('GET /v1/pools/hush-pool/select')).status).toBe(403);
  });

  test("a team gets its own incidents, suspect nodes and re-runs, and nothing of another's", async () => {
    const [{ url }, git] = await Promise.all([startReceiver(), startGitLab()]);
    const sink = (name) => ({ name, type: 'webhook', url, groupWait: '0' });
    // Both namespaces are one team to the alerts, so one incident has pods of both.
    const { plane, clock, ours, theirs, create, as, account, operator } = await setUp(undefined, {
      shared: { team: 'all', work: 'pod', logTail: 0, job: { name: '{name}', url: '{annotations.job}' } },
      alerts: [sink('hush-pager'), sink('hush-chat')],
      ci: [{ name: 'hush-git', type: 'gitlab', url: git.url, token: TOKEN, projects: ['payments/**'] }],
    });
    const broken = await ours.addNode();
    const die = (team, name, node) => {
      const { web_url: job } = git.add(name, `${team.namespace}/${name}`, { status: 'failed' });
      const message = `nvidia-container-cli: initialization error: nvml error: driver/library version mismatch (${name})`;
      return create(team, name, status.failed({ code: 128, reason: 'StartError', message }), {
        node,
        annotations: { job },
      });
    };
    await die(theirs, 'hush-first', broken);
    await expect.poll(async () => (await operator('GET /v1/incidents')).body.incidents).toHaveLength(2);
    await Promise.all([die(ours, 'own', broken), die(theirs, 'hush-elsewhere', theirs.node)]);
    const conditions = [status.condition('Ready', 'True'), status.condition('KernelDeadlock', 'True')];
    for (const node of [broken, theirs.node])
      await plane.kube('PATCH', `/api/v1/nodes/${node}/status`, { status: { conditions } });
    const [team, nobody] = await Promise.all([account([READ]), account([])]);
    const all = async (path, query = '') => (await operator(`GET /v1/${path}${query}`)).body[path];
    await clock.poll(() => all('reruns')).toHaveLength(3);
    await clock.poll(() => all('nodes', '?trouble=true')).toHaveLength(2);
    await ours.delete('own');
    await expect.poll(() => all('pods', '?search=own')).toEqual([]);
    await clock
      .poll(async () => (await all('incidents')).map(({ count }) => count).sort())
      .toEqual([0, 0, 0, 0, 1, 1, 2, 2]);

    const get = async (path) => {
      const { body } = await team.api(`GET /v1/${path}`);
      expect(JSON.stringify(body), path).not.toMatch(new RegExp(`hush|${theirs.namespace}|${theirs.node}`));
      return body;
    };
    const { incidents } = await get('incidents');
    expect(incidents).toMatchObject([{ scope: `node ${broken}`, count: 1, sink: null }]);
    for (const { id, count } of await all('incidents'))
      expect(await get(`incidents/${id}`)).toMatchObject(
        count === 2 ? { incident: { count: 1 }, pods: [{ name: 'own' }] } : { code: 'incident-not-found' },
      );
    expect(await get('nodes?trouble=true')).toMatchObject({
      nodes: [{ name: broken, suspect: true, deaths: null }],
      total: 1,
    });
    expect((await get(`nodes?name=${broken}`)).nodes[0].blamed).toBeUndefined();
    expect((await get(`nodes?name=${theirs.node}`)).total).toBe(0);
    expect((await get('reruns')).reruns).toMatchObject([{ pod: { name: 'own' } }]);
    expect(await get('report?by=cause&team=all&overTime=true')).toMatchObject({
      rows: [{ deaths: 1 }],
      overTime: { steps: [{ deaths: 1 }] },
    });

    expect((await nobody.api('GET /v1/report')).status).toBe(403);
    expect((await nobody.api('GET /v1/incidents')).body.incidents).toEqual([]);
    expect((await as(variables.PODVIGIL_CLIENT_TOKEN)('GET /v1/incidents')).status).toBe(403);
  });

  test("neither a cursor nor a refusal carries another's pod, and a reload cannot turn it all off", async () => {
    const { ours, theirs, create, service, account, operator, counts } = await setUp();
    for (const name of ['first', 'between', 'last']) {
      await create(name === 'between' ? theirs : ours, name, status.failed());
      await expect
        .poll(async () => (await operator('GET /v1/history')).body.entries.map(({ pod }) => pod.name))
        .toContain(name);
    }
    await counts({ failed: 3 });
    const [reader, user] = await Promise.all([
      account([READ]),
      account([onPools('use', { resourceNames: ['shared'] })]),
    ]);
    const page = (await reader.api('GET /v1/history?limit=1')).body;
    const next = (cursor, path = 'history') => reader.api(`GET /v1/${path}?cursor=${cursor}`);
    // Deaths within one second have no order.
    const entries = [...page.entries, ...(await next(page.cursor)).body.entries];
    expect(entries.map(({ pod }) => pod.name).sort()).toEqual(['first', 'last']);
    expect(
      Buffer.from(Buffer.from(page.cursor, 'base64url').toString(), 'base64url').toString(),
    ).not.toContain('after');
    const madeUp = Buffer.from('{"part":0}').toString('base64url');
    expect([(await next(madeUp)).body.code, (await next(page.cursor, 'pods')).body.code]).toEqual([
      'invalid-cursor',
      'invalid-cursor',
    ]);

    const pools = { private: { namespace: ours.namespace }, shared: { namespace: '*', selector: 'none' } };
    reloadConfig(service.deps, () => configFrom({ pools, auth: { kubernetes: { audience: 'podvigil' } } }));
    await expect
      .poll(async () => (await reader.api(`GET /v1/pods/${ours.namespace}/first`)).body.pool)
      .toBe('private');
    const refusal = (await user.api('POST /v1/pools/shared/leases', { pod: `${ours.namespace}/first` })).body;
    expect([refusal.code, refusal.pod]).toEqual(['pod-not-in-pool', undefined]);

    reloadConfig(service.deps, () => configFrom({ pools }));
    expect((await reader.api('GET /v1/status')).status).toBe(200);
    expect(service.deps.liveConfig.error).toContain('takes a restart');
  });

  test('each right gives what it names, a pod may ask about itself, and the log says who paused', async () => {
    const readLog = async () => 'error: the log';
    const { ours, create, service, as, account, tokenOf, counts } = await setUp((cluster) => ({
      ...cluster,
      readLog,
    }));
    const [reader, logReader, user, otherUser, admin, nobody] = await Promise.all([
      account([READ]),
      account([READ, LOGS]),
      account([onPools('use', { resourceNames: ['shared'] })]),
      account([onPools('use', { resourceNames: ['another'] })]),
      account([onPools('operate')], 'ClusterRole'),
      account([]),
    ]);
    await create(ours, 'failed', status.failed());
    await create(ours, 'ready', status.ready());
    const { metadata } = await ours.create('self', status.ready(), {
      spec: { serviceAccountName: nobody.name },
    });
    await counts({ ready: 1, failed: 1 });
    const pod = (name) => `GET /v1/pods/${ours.namespace}/${name}`;
    const statuses = (line) =>
      Promise.all([reader, user, otherUser, admin].map(async ({ api }) => (await api(line)).status));

    expect(await statuses(pod('ready'))).toEqual([200, 403, 403, 403]);
    expect(await statuses('GET /v1/pools/shared/select')).toEqual([403, 200, 403, 403]);
    expect(await statuses('PUT /v1/reaper/pause')).toEqual([403, 403, 403, 200]);
    expect(service.lines.join()).toContain(`"by":"system:serviceaccount:${ours.namespace}:${admin.name}"`);
    await expect.poll(async () => (await logReader.api(pod('failed'))).body.logTail).toBe('error: the log');
    expect((await logReader.api(pod('failed'))).body.logLine).toBe('error: the log');
    expect((await reader.api(pod('failed'))).body).toMatchObject({ logTail: null, logLine: null });

    const itself = as(
      await tokenOf(nobody.name, {
        boundObjectRef: { apiVersion: 'v1', kind: 'Pod', name: 'self', uid: metadata.uid },
      }),
    );
    expect((await itself(`${pod('self')}/wait?for=idle`)).body.outcome).toBe('met');
    for (const line of [pod('ready'), `${pod('self')}?uid=earlier`, `GET /v1/jobs/${ours.namespace}/self`])
      expect((await itself(line)).status).toBe(403);

    const forTheApiServer = await tokenOf(reader.name, { audiences: [] });
    expect((await as(forTheApiServer)(pod('ready'))).status).toBe(401);
    expect((await as(variables.PODVIGIL_CLIENT_TOKEN)(pod('ready'))).status).toBe(200);
    expect(service.lines.join()).not.toContain(reader.token);
  });

  test('answers are kept briefly, and with none to be had a request gets 503', async () => {
    const reviews = { count: 0, fail: false };
    const counted =
      (review) =>
      (...given) =>
        ++reviews.count && reviews.fail ? Promise.reject(new KubeError('away')) : review(...given);
    const { ours, clock, folder, create, service, account, counts } = await setUp((cluster) => ({
      ...cluster,
      reviewToken: counted(cluster.reviewToken),
      reviewAccess: counted(cluster.reviewAccess),
    }));
    await create(ours, 'runner', status.ready());
    await counts({ ready: 1 });
    const [user, other] = await Promise.all([account([onPools('use')]), account([onPools('use')])]);
    const file = join(folder, 'token');
    writeFileSync(file, `${user.token}\n`);
    const env = { PODVIGIL_URL: service.url, PODVIGIL_TOKEN_FILE: file };
    expect(await runCli(['run', '--pool', 'shared', '--', 'printenv', 'POD_NAME'], { env })).toMatchObject({
      code: 0,
      stdout: 'runner\n',
    });

    clock.stop().advance(30 * SECOND);
    const pick = async ({ api }) => (await api('GET /v1/pools/shared/select')).body;
    await pick(user);
    Object.assign(reviews, { count: 0, fail: true });
    expect((await pick(user)).pod.name).toBe('runner');
    expect(reviews.count).toBe(0);
    expect(await pick(other)).toMatchObject({ status: 503, code: 'cannot-authorize' });

    reviews.fail = false;
    await user.withdraw();
    clock.advance(30 * SECOND);
    expect(await pick(user)).toMatchObject({
      status: 403,
      detail: expect.stringContaining('use on pools.podvigil.dev'),
    });
    expect((await pick(other)).pod.name).toBe('runner');
  });
});
