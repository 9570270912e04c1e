import type { Agent, AgentOptions } from 'node:http';

/** A watch holds its socket for as long as it is open, so watches have a pool of their own and no call waits behind one. */
export interface Agents {
  calls: Agent;
  watches: Agent;
}

export const agentsFrom = (create: (pooling: AgentOptions) => Agent): Agents => ({
  calls: create({ keepAlive: true, maxSockets: 512, maxFreeSockets: 64 }),
  // The config bounds these, at two for each namespace. They end together, and each socket is kept for the next watch.
  watches: create({ keepAlive: true, maxSockets: Infinity, maxFreeSockets: Infinity }),
});
