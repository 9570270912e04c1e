import type { Client } from '../client/client.ts';
import type { CauseKind } from '../shared/contract.ts';
import type { Log } from '../shared/ports/log.ts';
import type { Inbound } from './inbound.ts';
import type { GatewayLeases } from './leases.ts';
import type { PodTls } from './pod-socket.ts';
import type { GatewayFlags } from './settings.ts';
import type { GatewayMetrics } from './status.ts';

/** What the connections of one gateway share. */
export interface GatewayContext {
  flags: GatewayFlags;
  client: Client;
  leases: GatewayLeases;
  log: Log;
  metrics: GatewayMetrics;
  /** The connections that have been told to wait, for a pod or for the service. */
  inLine: Set<Inbound>;
  isGrpc(): boolean;
  podTls(): PodTls | undefined;
}

export interface Closing {
  outcome: 'closed' | 'broken' | 'left' | 'no-pod' | 'bad-input';
  /** Why it ended, if that was not in the ordinary way. */
  reason?: string;
  cause?: CauseKind;
}
