import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { expect, onTestFinished } from 'vitest';
import { apiAt, startListening } from './cli.ts';
import { status } from './kubelet.ts';
import { newWorld } from './world.ts';

const logOf = (gateway, message) =>
  gateway.stderr
    .split('\n')
    .slice(0, -1)
    .filter((line) => line.startsWith('{'))
    .map((line) => JSON.parse(line))
    .filter((line) => line.message === message);

export async function statusOf(gateway) {
  await expect.poll(() => logOf(gateway, 'status')).toHaveLength(1);
  return apiAt(logOf(gateway, 'status')[0].url);
}

/** Says its name, echoes, and answers the client's end with a last word. */
export const echoServer = (name) =>
  createServer({ allowHalfOpen: true }, (socket) => {
    socket.write(`${name}\n`);
    socket.on('end', () => socket.end('bye')).pipe(socket, { end: false });
  });

/** Listens until the test ends, and keeps its sockets in `sockets`. */
export async function listening(server, port = 0, host = '127.0.0.1') {
  const sockets = new Set();
  server.on('connection', (socket) =>
    sockets.add(socket.on('error', () => {}).on('close', () => sockets.delete(socket))),
  );
  await once(server.listen(port, host), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return Object.assign(server, { sockets });
}

/** Collects what a socket gets in `text`. `ended` resolves with 'end' or the code of its error. */
export function follow(socket) {
  const peer = { socket, text: '' };
  socket.on('data', (data) => {
    peer.text += data.toString('latin1');
  });
  const ended = new Promise((resolve) =>
    socket.on('end', () => resolve('end')).on('error', ({ code }) => resolve(code)),
  );
  onTestFinished(() => void socket.destroy());
  const hears = (text) => expect.poll(() => peer.text).toContain(text);
  return Object.assign(peer, {
    ended,
    hears,
    /** The name that an `echoServer` says. */
    pod: () => hears('\n').then(() => peer.text.split('\n')[0]),
  });
}

/** A service with one pool, whose pods are servers on loopback addresses of their own. */
export async function gatewayWorld(pool = {}, backend = 'embedded') {
  const world = await newWorld(backend);
  // Holding the port on 127.0.0.1 keeps every other test from choosing it.
  const { port } = (await listening(createServer())).address();
  const settings = { pool: { port, ...pool } };
  const service = await world.start(settings);
  const addresses = new Map();
  const listing = async () => (await service.api('GET /v1/pools/runners/leases')).body;
  const serve = (name, server = echoServer(name)) => listening(server, port, addresses.get(name));

  return {
    ...world,
    service,
    settings,
    serve,
    /** With a `server` of null the pod is Ready, but refuses connections. */
    async addPod(name, server = echoServer(name)) {
      const podIP = `127.0.0.${addresses.size + 2}`;
      addresses.set(name, podIP);
      if (server) await serve(name, server);
      await world.kubelet.create(name, { ...status.ready(), podIP });
      await service.sees(name, 'ready');
      return server;
    },
    has: (leases, waiting = 0) =>
      expect
        .poll(() => listing().then((found) => [found.leases.length, found.waiting.length]))
        .toEqual([leases, waiting]),
    async gateway(flags = [], url = service.url) {
      const run = await startListening(['gateway', '--url', url, '--pool', 'runners', ...flags]);
      const address = { host: '127.0.0.1', port: Number(new URL(run.url).port) };
      onTestFinished(({ task }) => void (task.result?.state === 'fail' && console.error(run.stderr)));
      return Object.assign(run, {
        address,
        dial: (options = {}) => follow(connect({ ...address, allowHalfOpen: true, ...options })),
        connections: () => logOf(run, 'connection'),
        logs: (fields) =>
          expect.poll(() => logOf(run, 'connection')).toContainEqual(expect.objectContaining(fields)),
      });
    },
  };
}
