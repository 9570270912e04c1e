import type { Assets } from 'podvigil:dashboard';
import type { APIGatewayProxyStructuredResultV2 as Reply } from 'aws-lambda';
import { forgetRemovedSeries, measureHealth } from '../../../shared/services/health.ts';
import { ApiError } from '../http/problem.ts';
import { demandOf } from '../line/demand.ts';
import type { Api } from '../pools/caches.ts';
import { countStates } from '../pools/pool-cache.ts';

/** The answers that are not JSON. */

const POLICY =
  "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

export function assetReply(assets: Assets, path: string): Reply {
  const asset = Object.hasOwn(assets, path) ? assets[path] : undefined;
  if (!asset) throw new ApiError('route-not-found', 'There is no such file.');
  const headers = {
    'content-type': asset.type,
    'content-security-policy': POLICY,
    'x-content-type-options': 'nosniff',
    'referrer-policy': 'no-referrer',
    'cache-control': 'no-cache',
  };
  return { statusCode: 200, headers, body: asset.body };
}

export async function metricsReply(api: Api): Promise<Reply> {
  await measureHealth(api);
  for (const settings of api.config.pools) {
    const pool = settings.name;
    const { leases, waiting, desiredPods } = await demandOf(api, settings);
    api.metrics.set('leases', leases, { pool });
    api.metrics.set('queue_length', waiting, { pool });
    api.metrics.set('desired_pods', desiredPods, { pool });
    const { gone, ...counts } = countStates(await api.poolCaches.pods(pool));
    for (const [state, count] of Object.entries(counts)) api.metrics.set('pods', count, { pool, state });
  }
  await forgetRemovedSeries(api);
  return {
    statusCode: 200,
    headers: { 'content-type': 'text/plain; version=0.0.4; charset=utf-8' },
    body: await api.metrics.toPrometheus(),
  };
}
