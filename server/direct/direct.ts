import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { apiServer } from '../../shared/adapters/kubernetes/api-server.ts';
import { clusterClock } from '../../shared/adapters/kubernetes/cluster-clock.ts';
import type { Connect } from '../../shared/adapters/kubernetes/http.ts';
import { hasKubeStatus, KubeError, messageOf, UsageError } from '../../shared/lib/errors.ts';
import { SECOND } from '../../shared/lib/time.ts';
import { systemClock } from '../../shared/ports/clock.ts';
import type { Log } from '../../shared/ports/log.ts';
import type { Service } from '../service.ts';
import { DirectClient, problem } from './client.ts';
import { eventsOfPod } from './gone.ts';
import { MAX_SELECTIONS, narrowedCluster } from './narrowed-cluster.ts';
import { readingAhead } from './read-ahead.ts';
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
  const time = clusterClock(systemClock);
  const { clock, skew } = time;
  const whole = apiServer(connect, { time });
  const done = new AbortController();
  setMaxListeners(0, done.signal);
  const ahead = readingAhead(whole, done.signal);
  let service: Service | undefined;
  try {
    scopesOfTarget(target).forEach(ahead.read);
    const job = kind === 'Job' ? await whole.getJob(namespace, name) : undefined;
    const pods = podsOf(target, job);
    // The watcher lists nodes before pods, so which nodes matter has to be known by then.
    // To match a label, etcd would have to hand over every pod of the namespace.
    const { items } = await ahead.read({ ...pods, fromCache: kind === 'Job' });
    const around = items.flatMap((pod) => scopesAround('pods', pod));
    if (job) around.push(...scopesAround('jobs', job));
    around.slice(0, MAX_SELECTIONS).forEach(ahead.read);
    const podEvents = kind === 'Pod' && items.length === 0 ? eventsOfPod(target, ahead.read) : undefined;
    podEvents?.catch(() => {});
    // Most of the code is loaded while the API server is at work.
    const { startInMemory } = await import('./in-memory.ts');
    const { cluster, listing } = narrowedCluster(ahead.cluster, pods, [...scopesOfTarget(target), ...around]);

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
    service = await startInMemory(namespace, token, { cluster, clock, skew, log });
    if (!(await Promise.race([service.caughtUp(CATCHES_UP_WITHIN), fault])))
      throw new KubeError('its watches did not catch up in time');
    onFault = undefined;
    await settle(service, listing);
    await work(
      new DirectClient({ url: service.url, token }, { ...target, cluster: whole, clock, podEvents }),
    );
  } catch (error) {
    if (!(error instanceof KubeError)) throw error;
    const detail = `cannot read ${kind} ${namespace}/${name} from the cluster: ${error.message}`;
    throw hasKubeStatus(error, 400, 401, 403) ? new UsageError(detail) : problem(503, 'busy', detail);
  } finally {
    done.abort();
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
