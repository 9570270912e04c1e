import type { Agent } from 'node:http';
import type { Duplex } from 'node:stream';
import { agentFor, type Tls } from '../../lib/proxy-agent.ts';
import { MINUTE } from '../../lib/time.ts';

/** A watch holds its socket for as long as it is open, so watches have a pool of their own and no call waits behind one. */
export interface Agents {
  calls: Agent;
  watches: Agent;
}

const MAX_IDLE = MINUTE;
const freedAt = new WeakMap<Duplex, number>();

const timed = (agent: Agent) => agent.on('free', (socket: Duplex) => freedAt.set(socket, Date.now()));

/**
 * Lambda and NAT gateways drop an idle connection without a word. A frozen process runs no timer, so the sockets'
 * ages are checked before each call, by the time of day.
 */
export function withoutIdleSockets(agent: Agent): Agent {
  const oldestKept = Date.now() - MAX_IDLE;
  // An agent lists them in the order in which they were freed.
  for (const sockets of Object.values(agent.freeSockets))
    for (const socket of sockets ?? []) {
      if ((freedAt.get(socket) ?? Infinity) >= oldestKept) break;
      socket.destroy();
    }
  return agent;
}

export const agentsFor = async (server: URL, proxy: URL | undefined, tls: Tls): Promise<Agents> => ({
  calls: timed(await agentFor(server, proxy, tls, { keepAlive: true, maxSockets: 512, maxFreeSockets: 64 })),
  // The config bounds these, at five for each namespace. They end together, and each socket is kept for the next watch.
  watches: timed(await agentFor(server, proxy, tls, { keepAlive: true, maxFreeSockets: Infinity })),
});
