import { randomUUID } from 'node:crypto';
import { apiServer } from '../../shared/adapters/kubernetes/api-server.ts';
import { clusterClock } from '../../shared/adapters/kubernetes/cluster-clock.ts';
import type { Connect } from '../../shared/adapters/kubernetes/http.ts';
import { memoryBackend } from '../../shared/adapters/memory-backend.ts';
import { configFrom } from '../../shared/config/load.ts';
import { hasKubeStatus, KubeError, messageOf, UsageError } from '../../shared/lib/errors.ts';
import { SECOND } from '../../shared/lib/time.ts';
import { systemClock } from '../../shared/ports/clock.ts';
import type { Log } from '../../shared/ports/log.ts';
import { bundledAssets } from '../lifetime.ts';
import { type Service, startService } from '../service.ts';
import { DirectClient, problem } from './client.ts';
import { listAll, narrowedCluster } from './narrowed-cluster.ts';
import { podsOf, scopesAround, scopesOfTarget, type Target } from './scopes.ts';

const CATCHES_UP_WITHIN = 30 * SECOND;

/** Runs the service in memory, on a cluster that is narrowed to one pod or Job, for as long as `work` takes. */
export async function withDirectClient(
  connect: Connect,
  target: Target,
  warn: (message: string) => void,
  work: (client: DirectClient) => Promise<void>,
): Promise<void> {
  const { namespace, name, kind } = target;
  const config = configFrom({ pools: { default: { namespace } } });
  const time = clusterClock(systemClock);
  const { clock, skew } = time;
  const whole = apiServer(connect, { time });
  let service: Service | undefined;
  try {
    const job = kind === 'Job' ? await whole.getJob(namespace, name) : undefined;
    const pods = podsOf(target, job);
    // The watcher lists nodes before pods, so which nodes matter has to be known by then.
    const { items } = await listAll(whole, pods);
    const around = items.flatMap((pod) => scopesAround('pods', pod));
    if (job) around.push(...scopesAround('jobs', job));
    const { cluster, listing } = narrowedCluster(whole, pods, [...scopesOfTarget(target), ...around]);

    let onFault: ((error: KubeError) => void) | undefined;
    const fault = new Promise<never>((_, reject) => {
      onFault = reject;
    });
    fault.catch(() => {});
    const report: Log['warn'] = (message, fields, error) => {
      // Every right but that to the pods is done without.
      if (hasKubeStatus(error, 403) && !String(fields?.watch).startsWith('pods/')) return;
      if (onFault && hasKubeStatus(error, 401, 403)) onFault(error);
      else warn(error === undefined ? message : `${message}: ${messageOf(error)}`);
    };
    const log = { debug() {}, info() {}, warn: report, error: report };
    // Other users of this machine can reach loopback too.
    const token = randomUUID();
    service = await startService({
      config,
      cluster,
      backend: memoryBackend(clock, log),
      host: '127.0.0.1',
      port: 0,
      clock,
      skew,
      log,
      variables: { PODVIGIL_TOKEN: token },
      assets: bundledAssets,
    });
    if (!(await Promise.race([service.caughtUp(CATCHES_UP_WITHIN), fault])))
      throw new KubeError('its watches did not catch up in time');
    onFault = undefined;
    await settle(service, listing);
    await work(new DirectClient({ url: service.url, token }, { ...target, cluster: whole, clock }));
  } catch (error) {
    if (!(error instanceof KubeError)) throw error;
    const detail = `cannot read ${kind} ${namespace}/${name} from the cluster: ${error.message}`;
    throw hasKubeStatus(error, 400, 401, 403) ? new UsageError(detail) : problem(503, 'busy', detail);
  } finally {
    await service?.stop();
  }
}

/** A service is caught up before it has read the owners and the logs, which the first answer should have. */
async function settle({ deps: { queues, clock } }: Service, listing: Set<Promise<unknown>>): Promise<void> {
  // An owner's news has its pods judged again, which may ask for a log.
  for (let round = 0; round < 3; round++) {
    await Promise.allSettled(listing);
    await clock.sleep(1);
    await queues.observations.flush();
    await queues.reap.flush();
  }
}
