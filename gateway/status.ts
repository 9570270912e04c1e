import { createServer, type Server } from 'node:http';
import { prometheusMetrics } from '../shared/adapters/prometheus.ts';
import { SECOND } from '../shared/lib/time.ts';
import type { Metrics } from '../shared/ports/metrics.ts';

/** The gateway's probes and metrics, on a port of their own so that they take no lease. */

const METRICS = {
  gateway_open: ['gauge', 'Connections that are open, the waiting ones included.'],
  gateway_waiting: ['gauge', 'Connections that have no pod yet.'],
  gateway_connections_total: ['counter', 'Connections that have ended, by outcome.'],
  gateway_wait_seconds: ['histogram', 'From accepting a connection until its pod has.'],
} as const;

export type GatewayMetrics = Metrics<keyof typeof METRICS>;

export function gatewayMetrics(): GatewayMetrics {
  const metrics = prometheusMetrics(METRICS);
  for (const gauge of ['gateway_open', 'gateway_waiting'] as const) metrics.set(gauge, 0);
  return metrics;
}

export const statusServer = (metrics: GatewayMetrics, isAccepting: () => boolean): Server =>
  createServer({ requestTimeout: 10 * SECOND, headersTimeout: 10 * SECOND }, async ({ url }, response) => {
    const status =
      url === '/readyz' ? (isAccepting() ? 200 : 503) : url === '/healthz' || url === '/metrics' ? 200 : 404;
    response.writeHead(status, { 'content-type': 'text/plain; version=0.0.4; charset=utf-8' });
    response.end(url === '/metrics' ? await metrics.toPrometheus() : '');
  });
