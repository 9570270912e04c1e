import { once, setMaxListeners } from 'node:events';
import { setFlagsFromString } from 'node:v8';
import { LRUCache } from 'lru-cache';
import { createLog } from '../shared/adapters/json-log.ts';
import { messageOf } from '../shared/lib/errors.ts';
import { listenOn } from '../shared/lib/listen.ts';
import { print, printStatus } from '../shared/lib/terminal.ts';
import { SECOND } from '../shared/lib/time.ts';
import type { Log } from '../shared/ports/log.ts';
import { followCertificates } from './certificates.ts';
import { serveConnection } from './connection.ts';
import type { GatewayContext } from './context.ts';
import { watchForDeadClients } from './dead-clients.ts';
import { Inbound } from './inbound.ts';
import { LeaseClient, learnPool } from './lease-client.ts';
import { GatewayLeases } from './leases.ts';
import { listenerFor } from './listener.ts';
import { checkFlags, type GatewayFlags } from './settings.ts';
import { gatewayMetrics, statusServer } from './status.ts';

/** A TCP proxy that holds a lease for each connection. It is a client of the API, so a restart of the service cuts none. */

export async function runGateway(flags: GatewayFlags): Promise<void> {
  checkFlags(flags);
  // Most of the heap is open connections, which stay. By default V8 would leave room for as much garbage again.
  setFlagsFromString('--heap-growing-percent=25');
  // They also outlive the young generation, which V8 takes as a reason to make that ever larger.
  setFlagsFromString('--semi-space-growth-factor=1');
  const log = createLog(printStatus);
  // An outage troubles every connection at once, and is said once.
  const warned = new LRUCache<string, true>({ max: 16, ttl: 10 * SECOND });
  const warn = (message: string) => warned.has(message) || (warned.set(message, true) && log.warn(message));
  const finished = new AbortController();
  setMaxListeners(0, finished.signal);
  try {
    await serveUntilStopped(await contextFor(flags, log, warn, finished.signal), warn);
  } finally {
    finished.abort();
  }
}

async function serveUntilStopped(context: GatewayContext, warn: (message: string) => void): Promise<void> {
  const { flags, log, metrics } = context;
  const watch = watchForDeadClients();
  const open = new Set<Promise<void>>();
  const server = listenerFor(context, (socket) => {
    const inbound = new Inbound(socket);
    watch(inbound);
    const done = serveConnection(context, inbound)
      .catch((error) => log.error('a connection was dropped', {}, error))
      .finally(() => open.delete(done));
    open.add(done);
  });
  server.maxConnections = flags.maxConnections;
  server.on('drop', () => {
    metrics.count('gateway_connections_total', { outcome: 'over-limit' });
    warn(`connections are being refused, since ${flags.maxConnections} are open`);
  });

  const stopped = Promise.race([once(process, 'SIGTERM'), once(process, 'SIGINT')]);
  const address = await listenOn(server, flags.host, flags.port);
  server.on('error', (error) => warn(messageOf(error)));
  const status = flags.statusPort === undefined ? undefined : statusServer(metrics, () => server.listening);
  if (status)
    log.info('status', { url: `http://${await listenOn(status, flags.host, flags.statusPort ?? 0)}` });
  print(`listening on tcp://${address}`);

  await stopped;
  process.on('SIGTERM', () => process.exit(1)).on('SIGINT', () => process.exit(1));
  const closed = new Promise((resolve) => server.close(resolve));
  log.info('accepting no more connections', { open: open.size });
  await closed;
  await Promise.all(open);
  status?.close().closeAllConnections();
}

async function contextFor(
  flags: GatewayFlags,
  log: Log,
  warn: (message: string) => void,
  finished: AbortSignal,
): Promise<GatewayContext> {
  const { podCa: ca, podCert: cert, podKey: key, podServerName: servername } = flags;
  const certificates = ca ? followCertificates({ ca, cert, key }, log) : undefined;
  const client = new LeaseClient(
    { url: flags.url, webSocket: async () => (await import('ws')).default },
    finished,
  );
  const pool = await learnPool(client, flags, warn, finished);
  return {
    flags,
    client,
    log,
    metrics: gatewayMetrics(),
    leases: new GatewayLeases(client, flags, warn),
    inLine: new Set(),
    isGrpc: () => flags.grpc ?? (flags.keyFrom === 'authority' || pool()?.preset === 'buildx'),
    podTls: () => certificates && { secureContext: certificates().secureContext, servername },
  };
}
