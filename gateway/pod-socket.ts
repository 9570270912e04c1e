import { once } from 'node:events';
import { connect, isIP, type Socket } from 'node:net';
import { connect as connectTls, type SecureContext, TLSSocket } from 'node:tls';
import { SECOND } from '../shared/lib/time.ts';
import { Flow } from './flow.ts';
import { type Endpoint, KEEP_ALIVE } from './silence.ts';

/** The gateway's side of a connection to a pod. */

const CONNECT_WITHIN = 3 * SECOND;

export interface PodTls {
  secureContext: SecureContext;
  servername?: string;
}

/** It asks for the protocol and the name that the client did. */
function startTls(plain: Socket, host: string, client: Socket, tls: PodTls): TLSSocket {
  const asked = client instanceof TLSSocket ? client : undefined;
  const servername = tls.servername ?? (asked?.servername || undefined);
  return connectTls({
    ...tls,
    socket: plain,
    host,
    servername: isIP(servername ?? '') ? undefined : servername,
    ALPNProtocols: asked?.alpnProtocol ? [asked.alpnProtocol] : undefined,
  });
}

/** Returns what the pod sends. */
export async function connectToPod(
  address: Endpoint,
  client: Socket,
  tls: PodTls | undefined,
): Promise<Flow> {
  const options = { ...address, ...KEEP_ALIVE, allowHalfOpen: true, noDelay: true };
  const outbound = new Flow((onread) =>
    tls ? startTls(connect(options), address.host, client, tls) : connect({ ...options, onread }),
  );
  const { socket } = outbound;
  const timer = setTimeout(() => socket.destroy(new Error('no answer in 3 s')), CONNECT_WITHIN);
  try {
    await once(socket, tls ? 'secureConnect' : 'connect');
    return outbound;
  } catch (error) {
    socket.on('error', () => {}).destroy();
    throw error;
  } finally {
    clearTimeout(timer);
  }
}
