import { once } from 'node:events';
import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { Agent, createServer, request } from 'node:https';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { onTestFinished } from 'vitest';
import { apiServer } from '../../../shared/adapters/kubernetes/api-server.ts';
import { findCluster } from '../../../shared/adapters/kubernetes/kubeconfig.ts';
import { unique } from '../kubelet.ts';

const failure = (code, message) => ({ kind: 'Status', apiVersion: 'v1', status: 'Failure', code, message });

export const refuse = (response, code, message, headers = {}) =>
  response
    .writeHead(code, { 'content-type': 'application/json', ...headers })
    .end(JSON.stringify(failure(code, message)));

/** The two ways in which a server says that a watch's version is too old. */
export const TOO_OLD = {
  'an HTTP status': (response) => refuse(response, 410, 'too old resource version'),
  'an ERROR event': (response) =>
    response
      .writeHead(200)
      .end(`${JSON.stringify({ type: 'ERROR', object: failure(410, 'too old resource version') })}\n`),
};

/** Stands between podvigil and a world's API server, on loopback, and goes wrong on demand. */
export async function startKubeProxy({ plane, folder }) {
  const read = (name) => readFileSync(join(plane.folder, name), 'utf8');
  const agent = new Agent({ ca: read('tls.crt'), keepAlive: true });
  const authorization = `Bearer ${read('token').trim()}`;
  const tokenFile = join(folder, 'token');
  const watches = new Set();
  const rules = new Set();
  let token = '';

  const proxy = {
    kubeconfig: join(folder, 'proxy.kubeconfig'),
    calls: [],
    /** `answer` deals with the calls that match, until `end()`. It may instead edit the call and return 'pass'. */
    on(matches, answer, most = Infinity) {
      const rule = { matches, answer, most, calls: [], end: () => rules.delete(rule) };
      rules.add(rule);
      return rule;
    },
    /** Open watches go silent for good, as on a dead connection. Returns them. */
    stall: (matches = () => true) =>
      [...watches].filter(matches).map((call) => {
        call.stalled = true;
        return call;
      }),
    cut() {
      for (const call of watches) call.hangUp();
    },
    /** The token in use is refused from now on, and its file holds a new one. */
    rotateToken() {
      token = unique('token');
      writeFileSync(`${tokenFile}.new`, `${token}\n`);
      renameSync(`${tokenFile}.new`, tokenFile);
    },
    /** The token is refused, and its file holds no better one, until `rotateToken`. */
    revokeToken() {
      token = unique('nobody-has-this');
      proxy.cut();
    },
    isWatching: (resource) => [...watches].some((call) => call.resource === resource && !call.stalled),
    /** Options for a world's `start`. Short watches bring the stall deadline and the bookmarks forward. */
    via: (watchSeconds = undefined) => ({
      wrapCluster: (_, time) =>
        apiServer(findCluster({ kubeconfig: proxy.kubeconfig }, {}).connect, { watchSeconds, time }),
    }),
  };

  function forward(call, incoming, response) {
    const options = { method: call.method, agent, headers: { ...incoming.headers, authorization } };
    if (call.watch) watches.add(call);
    const outgoing = request(`${plane.server}${call.path}?${call.query}`, options, (answer) => {
      call.status = answer.statusCode;
      response.writeHead(answer.statusCode, answer.headers).flushHeaders();
      if (!call.watch) return pipeline(answer, response, () => {});
      answer.on('data', (data) => {
        if (call.stalled) return;
        call.text += data;
        response.write(data);
      });
      answer.on('end', () => call.stalled || response.end());
      answer.on('error', () => call.stalled || call.hangUp());
    });
    outgoing.on('error', () => call.stalled || call.hangUp());
    response.on('close', () => response.writableEnded || outgoing.destroy());
    incoming.on('data', (data) => {
      call.body += data;
    });
    incoming.pipe(outgoing);
  }

  const server = createServer({ key: read('tls.key'), cert: read('tls.crt') }, (incoming, response) => {
    const { pathname: path, searchParams: query } = new URL(incoming.url, plane.server);
    const call = {
      method: incoming.method,
      path,
      query,
      resource: path.split('/').at(-1),
      watch: query.has('watch'),
      /** The one-item list before each watch does not count. */
      list: Number(query.get('limit')) > 1,
      at: performance.now(),
      body: '',
      text: '',
      hangUp: () => response.destroy(),
    };
    proxy.calls.push(call);
    response.on('close', () => {
      call.closed = true;
      watches.delete(call);
    });
    if (incoming.headers.authorization !== `Bearer ${token}`) {
      call.status = 401;
      return refuse(response, 401, 'Unauthorized');
    }
    for (const rule of rules) {
      if (rule.calls.length >= rule.most || !rule.matches(call)) continue;
      rule.calls.push(call);
      if (rule.answer(response, call) !== 'pass') return;
    }
    forward(call, incoming, response);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
    agent.destroy();
  });

  proxy.rotateToken();
  writeKubeconfig(proxy.kubeconfig, plane, { tokenFile }, `https://127.0.0.1:${server.address().port}`);
  return proxy;
}

export function writeKubeconfig(file, plane, user, server = plane.server) {
  const cluster = { server, 'certificate-authority': join(plane.folder, 'tls.crt') };
  const config = {
    'current-context': 'test',
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
    users: [{ name: 'test', user }],
    clusters: [{ name: 'test', cluster }],
  };
  writeFileSync(file, JSON.stringify(config));
  return file;
}

/** What happens to pods during `meanwhile` can be learnt only from a list. Returns the rule that answers 410. */
export async function compactAway(proxy, { plane, kubelet }, form, meanwhile) {
  const isPodWatch = ({ watch, resource }) => watch && resource === 'pods';
  const held = proxy.on(isPodWatch, () => {});
  const stalled = proxy.stall(isPodWatch);
  await meanwhile();
  const head = Number((await plane.kube('GET', `${kubelet.pods}?limit=1`)).metadata.resourceVersion);
  held.end();
  const rule = proxy.on(
    (call) => isPodWatch(call) && Number(call.query.get('resourceVersion')) < head,
    TOO_OLD[form],
  );
  for (const call of [...stalled, ...held.calls]) call.hangUp();
  return rule;
}
