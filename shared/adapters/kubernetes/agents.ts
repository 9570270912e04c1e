import type { Agent } from 'node:http';
import type { AgentOptions } from 'node:https';
import { agentFor } from '../../lib/proxy-agent.ts';

/** A watch holds its socket for as long as it is open, so watches have a pool of their own and no call waits behind one. */
export interface Agents {
  calls: Agent;
  watches: Agent;
}

export const agentsFor = (server: URL, proxy: URL | undefined, tls: AgentOptions): Agents => ({
  calls: agentFor(server, proxy, { ...tls, keepAlive: true, maxSockets: 512, maxFreeSockets: 64 }),
  // The config bounds these, at two for each namespace. They end together, and each socket is kept for the next watch.
  watches: agentFor(server, proxy, {
    ...tls,
    keepAlive: true,
    maxSockets: Infinity,
    maxFreeSockets: Infinity,
  }),
});
