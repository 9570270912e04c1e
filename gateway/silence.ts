import { connect, type Socket } from 'node:net';
import { SECOND } from '../shared/lib/time.ts';

/** Notices within 30 s that a pod has vanished from the network. */

export interface Endpoint {
  host: string;
  port: number;
}

/** Node then probes ten times, a second apart, so an idle peer is given up after 18 s. */
export const KEEP_ALIVE = { keepAlive: true, keepAliveInitialDelay: 8 * SECOND };

// At worst a byte is sent just before those 18 s end, and then a check and a probe follow.
const CHECK_EVERY = 3 * SECOND;
const PROBE_AFTER = 12 * SECOND;
const PROBE_WITHIN = 7 * SECOND;
const UNREACHABLE = ['EHOSTUNREACH', 'ENETUNREACH', 'ETIMEDOUT'];

/**
 * TCP's keep-alive rests while sent bytes are unacknowledged, and retransmits those for a quarter of an hour. So a pod
 * that was written to and has said nothing since is asked for a new connection. Even a refusal shows that it is there.
 */
export function watchForSilence(socket: Socket, address: Endpoint): void {
  let [read, written, quietFor, isUnanswered] = [0, 0, 0, false];
  const timer = setInterval(async () => {
    const wasHeard = socket.bytesRead > read;
    isUnanswered = socket.bytesWritten > written || socket.writableLength > 0 || (isUnanswered && !wasHeard);
    quietFor = wasHeard ? 0 : quietFor + CHECK_EVERY;
    [read, written] = [socket.bytesRead, socket.bytesWritten];
    if (!isUnanswered || quietFor < PROBE_AFTER) return;
    [quietFor, isUnanswered] = [0, false];
    const before = read;
    if (!(await answers(address)) && socket.bytesRead === before)
      socket.destroy(new Error('the pod went silent'));
  }, CHECK_EVERY);
  socket.on('close', () => clearInterval(timer));
}

function answers(address: Endpoint): Promise<boolean> {
  const probe = connect({ ...address, timeout: PROBE_WITHIN });
  return new Promise<boolean>((resolve) =>
    probe
      .on('connect', () => resolve(true))
      .on('timeout', () => resolve(false))
      .on('error', ({ code = '' }: NodeJS.ErrnoException) => resolve(!UNREACHABLE.includes(code))),
  ).finally(() => probe.destroy());
}
