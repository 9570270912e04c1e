import { createServer, type Server, type Socket } from 'node:net';
import { createServer as createTlsServer } from 'node:tls';
import { messageOf } from '../shared/lib/errors.ts';
import { SECOND } from '../shared/lib/time.ts';
import { followCertificates } from './certificates.ts';
import type { GatewayContext } from './context.ts';
import { KEEP_ALIVE } from './silence.ts';

/** The socket on which the gateway listens, with or without TLS. */

const HANDSHAKE_WITHIN = 10 * SECOND;

export function listenerFor(context: GatewayContext, accept: (socket: Socket) => void): Server {
  const { flags, log, metrics, isGrpc } = context;
  const { tlsCert: cert, tlsKey: key, clientCa: ca } = flags;
  const options = { ...KEEP_ALIVE, allowHalfOpen: true, noDelay: true };
  if (!cert) return createServer({ ...options, pauseOnConnect: true }, accept);

  const certificates = followCertificates({ cert, key, ca }, log, () =>
    server.setSecureContext(certificates().options),
  );
  const server = createTlsServer(
    {
      ...options,
      ...certificates().options,
      requestCert: ca !== undefined,
      handshakeTimeout: HANDSHAKE_WITHIN,
      // There is no pod to ask yet, and a client lists last the protocol that it expects of any server.
      ALPNCallback: ({ protocols }) => (isGrpc() && protocols.includes('h2') ? 'h2' : protocols.at(-1)),
    },
    accept,
  );
  return server.on('tlsClientError', (error: NodeJS.ErrnoException, socket) => {
    const outcome = error.code === 'ECONNRESET' && !socket.authorizationError ? 'left' : 'bad-input';
    const reason = `no TLS: ${socket.authorizationError ?? error.code ?? messageOf(error)}`;
    metrics.count('gateway_connections_total', { outcome });
    log.info('connection', { from: socket.remoteAddress, outcome, reason });
    socket.destroy();
  });
}
