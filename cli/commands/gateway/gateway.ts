import { once } from 'node:events';
import { type AddressInfo, createServer, type Server, type Socket } from 'node:net';
import { createServer as createTlsServer } from 'node:tls';
import { LRUCache } from 'lru-cache';
import type { Client } from '../../../client/client.ts';
import { isOutage } from '../../../client/errors.ts';
import type { PoolSummary } from '../../../shared/contract.ts';
import { messageOf, UsageError } from '../../../shared/lib/errors.ts';
import { MINUTE, SECOND } from '../../../shared/lib/time.ts';
import type { Log } from '../../../shared/ports/log.ts';
import { createLog } from '../../../shared/ports/log.ts';
import { clientFor } from '../../client.ts';
import { print, printStatus } from '../../output/terminal.ts';
import type { GatewayContext } from './connection.ts';
import { serveConnection } from './connection.ts';
import { GatewayLeases } from './leases.ts';
import { KEEP_ALIVE } from './pod-socket.ts';
import type { GatewayFlags } from './settings.ts';
import { checkFlags, readCertificates } from './settings.ts';
import type { GatewayMetrics } from './status.ts';
import { gatewayMetrics, statusServer } from './status.ts';

/** A TCP proxy that holds a lease for each connection. It is a client of the API, so a restart of the service cuts none. */

const HANDSHAKE_WITHIN = 10 * SECOND;
const CERTIFICATES_LAST = MINUTE;

export async function runGateway(flags: GatewayFlags): Promise<void> {
  checkFlags(flags);
  const log = createLog(printStatus);
  const client = clientFor(flags);
  const metrics = gatewayMetrics();
  // An outage troubles every connection at once, and is said once.
  const warned = new LRUCache<string, true>({ max: 16, ttl: 10 * SECOND });
  const warn = (message: string) => warned.has(message) || (warned.set(message, true) && log.warn(message));

  let grpc = flags.grpc ?? (flags.keyFrom === 'authority' || undefined);
  const learn = async () => {
    const { preset } = await findPool(client, flags);
    grpc ??= preset === 'buildx';
  };
  await learn().catch((error) => {
    if (!isOutage(error)) throw error;
    log.warn(`${messageOf(error)}; connections will wait for it`);
    const retry = setInterval(
      () =>
        learn().then(
          () => clearInterval(retry),
          () => {},
        ),
      SECOND,
    ).unref();
  });

  const { podCa: ca, podCert: cert, podKey: key, podServerName: servername } = flags;
  const podTls = ca ? renewed({ ca, cert, key }, log) : undefined;
  const context: GatewayContext = {
    flags,
    client,
    leases: new GatewayLeases(client, flags, warn),
    isGrpc: () => grpc === true,
    podTls: () => podTls && { ...podTls(), servername },
    onWaiting: (change) => metrics.count('gateway_waiting', {}, change),
  };

  const open = new Set<Promise<void>>();
  const server = listenerFor(flags, log, (socket) => {
    const done = handle(context, socket, log, metrics).finally(() => open.delete(done));
    open.add(done);
  });
  server.maxConnections = flags.maxConnections;
  server.on('drop', () => {
    metrics.count('gateway_connections_total', { outcome: 'over-limit' });
    warn(`connections are being refused, since ${flags.maxConnections} are open`);
  });

  const stopped = Promise.race([once(process, 'SIGTERM'), once(process, 'SIGINT')]);
  const address = await listen(server, flags.host, flags.port);
  server.on('error', (error) => warn(messageOf(error)));
  const status = flags.statusPort === undefined ? undefined : statusServer(metrics, () => server.listening);
  if (status)
    log.info('status', { url: `http://${await listen(status, flags.host, flags.statusPort ?? 0)}` });
  print(`listening on tcp://${address}`);

  await stopped;
  process.on('SIGTERM', () => process.exit(1)).on('SIGINT', () => process.exit(1));
  log.info('accepting no more connections', { open: open.size });
  await new Promise((resolve) => server.close(resolve));
  await Promise.all(open);
  status?.close().closeAllConnections();
}

async function findPool(client: Client, { pool: name, podPort }: GatewayFlags): Promise<PoolSummary> {
  const { pools } = await client.request<{ pools: PoolSummary[] }>('GET', '/v1/pools');
  const pool = pools.find((each) => each.name === name);
  if (!pool)
    throw new UsageError(
      `There is no pool "${name}". The pools are: ${pools.map((each) => each.name).join(', ')}.`,
    );
  if (!pool.port && !podPort)
    throw new UsageError(`Pool ${name} has no port. Set its port, or give --pod-port.`);
  return pool;
}

async function handle(
  context: GatewayContext,
  socket: Socket,
  log: Log,
  metrics: GatewayMetrics,
): Promise<void> {
  const [began, from] = [performance.now(), `${socket.remoteAddress}:${socket.remotePort}`];
  socket.on('error', () => {});
  metrics.count('gateway_open');
  const report = await serveConnection(context, socket);
  socket.destroy();
  metrics.count('gateway_open', {}, -1);
  metrics.count('gateway_connections_total', { outcome: report.outcome });
  if (report.pod) metrics.observe('gateway_wait_seconds', (report.waitedMs ?? 0) / SECOND);
  const traffic = {
    ms: Math.round(performance.now() - began),
    bytesIn: socket.bytesRead,
    bytesOut: socket.bytesWritten,
  };
  log.info('connection', { from, ...report, passedOver: report.passedOver?.join('; '), ...traffic });
}

/** Certificates are renewed in place, and a half-written pair must not replace a good one. */
function renewed(files: Parameters<typeof readCertificates>[0], log: Log, onRenewal = () => {}) {
  let options = readCertificates(files);
  setInterval(() => {
    try {
      options = readCertificates(files);
      onRenewal();
    } catch (error) {
      log.warn('the certificates stay as they were', {}, error);
    }
  }, CERTIFICATES_LAST).unref();
  return () => options;
}

function listenerFor(
  { tlsCert: cert, tlsKey: key, clientCa: ca }: GatewayFlags,
  log: Log,
  accept: (socket: Socket) => void,
): Server {
  const options = { ...KEEP_ALIVE, allowHalfOpen: true, noDelay: true };
  if (!cert) return createServer(options, accept);
  const certificates = renewed({ cert, key, ca }, log, () => server.setSecureContext(certificates()));
  const server = createTlsServer(
    {
      ...options,
      ...certificates(),
      requestCert: ca !== undefined,
      handshakeTimeout: HANDSHAKE_WITHIN,
      ALPNCallback: ({ protocols }) => protocols[0],
    },
    accept,
  );
  return server.on('tlsClientError', (error, socket) => {
    log.info('connection', {
      from: socket.remoteAddress,
      outcome: 'bad-input',
      reason: messageOf(socket.authorizationError ?? error),
    });
    socket.destroy();
  });
}

async function listen(server: Server, host: string, port: number): Promise<string> {
  await once(server.listen({ host, port, backlog: 4096 }), 'listening').catch((error) => {
    throw new UsageError(`cannot listen on ${host}:${port}: ${messageOf(error)}.`);
  });
  return `${host.includes(':') ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`;
}
