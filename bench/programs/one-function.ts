import { PoolCaches } from '../../functions/api/picks/pool-cache.ts';
import { createHandler as createWatcher } from '../../functions/watcher/handler.ts';
import { awsBackend } from '../../shared/adapters/aws/backend.ts';
import { apiServer } from '../../shared/adapters/kubernetes/api-server.ts';
import { findCluster } from '../../shared/adapters/kubernetes/kubeconfig.ts';
import { configFrom } from '../../shared/config/load.ts';
import { systemClock as clock } from '../../shared/lib/time.ts';
import { invocation } from '../../shared/ports/backend.ts';
import { createLog } from '../../shared/ports/log.ts';
import { Metrics } from '../../shared/ports/metrics.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { openStore } from '../../shared/store/store.ts';

/** The watcher, or the api function's roster, alone in a process and through the AWS SDK, as on Lambda. */

const [part, kubeconfig] = process.argv.slice(2);
const url = `${process.env.AWS_ENDPOINT_URL}/queue`;
const { table, queues } = awsBackend({
  table: 'podvigil',
  queueUrls: { observations: url, reap: url, alerts: url },
});
const deps: Deps = {
  config: configFrom({ pools: { runners: { namespace: 'ci', selector: 'app=runner' } } }),
  store: openStore(table, 'default', clock),
  queues,
  cluster: apiServer(findCluster({ kubeconfig }, {}).connect),
  clock,
  log: createLog(console.error, 'warn'),
  metrics: new Metrics(),
  secrets: async () => ({}),
};

if (part === 'watcher') await createWatcher(deps)({}, invocation(new AbortController().signal));
else {
  const { seats } = new PoolCaches(deps).of('runners');
  process.on('message', async () => process.send?.((await seats.read()).size));
}
