import { PoolCache } from '../../functions/api/pools/pool-cache.ts';
import { createHandler as createWatcher } from '../../functions/watcher/handler.ts';
import { awsBackend } from '../../shared/adapters/aws/backend.ts';
import { createLog } from '../../shared/adapters/json-log.ts';
import { apiServer } from '../../shared/adapters/kubernetes/api-server.ts';
import { findCluster } from '../../shared/adapters/kubernetes/kubeconfig.ts';
import { configFrom } from '../../shared/config/load.ts';
import { cloudWatchMetrics } from '../../shared/lambda/metric-lines.ts';
import { systemClock } from '../../shared/ports/clock.ts';
import { invocation } from '../../shared/ports/invocation.ts';
import { createDeps } from '../../shared/services/deps.ts';

/** The watcher, or the api function's cache of a pool, alone in a process and through the AWS SDK, as on Lambda. */

const [part, kubeconfig, startTimeout = '10m'] = process.argv.slice(2);
const clock = systemClock;
const url = `${process.env.AWS_ENDPOINT_URL}/queue`;
const deps = createDeps({
  metrics: cloudWatchMetrics(),
  config: configFrom({ pools: { runners: { namespace: 'ci', selector: 'app=runner', startTimeout } } }),
  backend: awsBackend(
    { table: 'podvigil', queueUrls: { observations: url, reap: url, alerts: url, ci: url } },
    clock,
  ),
  cluster: apiServer(findCluster({ kubeconfig }, {}).connect),
  clock,
  log: createLog(console.error, 'warn'),
  secrets: async () => ({}),
});

if (part === 'watcher') await createWatcher(deps)({}, invocation(new AbortController().signal));
else {
  const { pods } = new PoolCache(deps.store, 'runners');
  process.on('message', async () => process.send?.((await pods.read()).size));
}
