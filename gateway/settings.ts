import { UsageError } from '../shared/lib/errors.ts';
import { isLoopback } from '../shared/lib/urls.ts';

export interface GatewayFlags {
  url?: string;
  namespace?: string;
  selector?: string;
  pool: string;
  host: string;
  port: number;
  podPort?: number;
  key?: string;
  keyFrom?: 'source' | 'sni' | 'authority';
  grpc?: boolean;
  wait: number;
  maxConnections: number;
  maxQueue: number;
  tlsCert?: string;
  tlsKey?: string;
  clientCa?: string;
  podCa?: string;
  podCert?: string;
  podKey?: string;
  podServerName?: string;
  trustedNetwork?: boolean;
  statusPort?: number;
}

export function checkFlags(flags: GatewayFlags): void {
  const { host, tlsCert, tlsKey, clientCa, podCa, podCert, podKey, podServerName } = flags;
  const faults: [unknown, string][] = [
    [!tlsCert !== !tlsKey, '--tls-cert and --tls-key go together.'],
    [!podCert !== !podKey, '--pod-cert and --pod-key go together.'],
    [clientCa && !tlsCert, '--client-ca needs --tls-cert and --tls-key.'],
    [(podCert || podServerName) && !podCa, '--pod-cert and --pod-server-name need --pod-ca.'],
    [
      flags.keyFrom === 'authority' && flags.grpc === false,
      '--key-from authority has to speak HTTP/2, so it cannot go with --no-grpc.',
    ],
    [
      !isLoopback(host) && !clientCa && !flags.trustedNetwork,
      `whoever reaches ${host} could use the pods, and a builder is root on its node. Ask for client certificates with --client-ca, or add --trusted-network.`,
    ],
  ];
  const fault = faults.find(([holds]) => holds);
  if (fault) throw new UsageError(fault[1]);
}
