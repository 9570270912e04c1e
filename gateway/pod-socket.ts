import { once } from 'node:events';
import { connect, isIP, type Socket } from 'node:net';
import { connect as connectTls, type SecureContext, TLSSocket } from 'node:tls';
import { SECOND } from '../shared/lib/time.ts';
import { type Endpoint, KEEP_ALIVE } from './silence.ts';

/** The gateway's side of a connection to a pod. */

const CONNECT_WITHIN = 3 * SECOND;

export interface PodTls {
  secureContext: SecureContext;
  servername?: string;
}

/** With `tls`, it asks for the protocol and the name that the client did. */
export async function connectToPod(
  address: Endpoint,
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
