import { once } from 'node:events';
import { connect, isIP, type Socket } from 'node:net';
import { connect as connectTls, type SecureContextOptions, TLSSocket } from 'node:tls';
import { SECOND } from '../../../shared/lib/time.ts';

/** The gateway's side of a connection to a pod. */

const CONNECT_WITHIN = 3 * SECOND;
/** Node then probes ten times, a second apart, so a silent peer is given up after 20 s. */
export const KEEP_ALIVE = { keepAlive: true, keepAliveInitialDelay: 10 * SECOND };
const CHECK_EVERY = 8 * SECOND;

export interface Address {
  host: string;
  port: number;
}

export interface PodTls extends SecureContextOptions {
  servername?: string;
}

/** With `tls`, it asks for the protocol and the name that the client did. */
export async function connectToPod(
  address: Address,
  client: Socket,
  tls: PodTls | undefined,
): Promise<Socket> {
  const plain = connect({ ...address, ...KEEP_ALIVE, allowHalfOpen: true, noDelay: true });
  const asked = client instanceof TLSSocket ? client : undefined;
  const servername = tls?.servername ?? (asked?.servername || undefined);
  const socket = tls
    ? connectTls({
        ...tls,
        socket: plain,
        host: address.host,
        servername: isIP(servername ?? '') ? undefined : servername,
        ALPNProtocols: asked?.alpnProtocol ? [asked.alpnProtocol] : undefined,
      })
    : plain;
  try {
    await once(socket, tls ? 'secureConnect' : 'connect', { signal: AbortSignal.timeout(CONNECT_WITHIN) });
    return socket;
  } catch (error) {
    socket.on('error', () => {}).destroy();
    throw error instanceof Error && error.name === 'AbortError' ? new Error('no answer in 3 s') : error;
  }
}

/**
 * TCP's keep-alive rests while sent bytes are unacknowledged, and retransmits those for a quarter of an hour. So a pod
 * that was written to and has said nothing since is asked for a new connection. Even a refusal shows that it is there.
 */
export function watchForSilence(socket: Socket, address: Address): void {
  let last = { read: 0, written: 0 };
  let isUnanswered = false;
  const timer = setInterval(() => {
    const now = { read: socket.bytesRead, written: socket.bytesWritten };
    const isSuspect = isUnanswered && now.read === last.read;
    isUnanswered = now.written > last.written || socket.writableLength > 0;
    last = now;
    if (!isSuspect) return;
    const giveUp = () => socket.bytesRead === now.read && socket.destroy(new Error('the pod went silent'));
    const probe = connect({ ...address, timeout: CHECK_EVERY });
    probe.on('connect', () => probe.destroy()).on('timeout', () => probe.destroy(new Error('no answer')));
    probe.on(
      'error',
      (error: NodeJS.ErrnoException) =>
        /^(EHOSTUNREACH|ETIMEDOUT)$/.test(error.code ?? 'ETIMEDOUT') && giveUp(),
    );
  }, CHECK_EVERY);
  socket.once('close', () => clearInterval(timer));
}
