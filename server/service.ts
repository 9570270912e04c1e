import { setMaxListeners } from 'node:events';
import type { Assets } from 'podvigil:dashboard';
import { createHandler as createApi } from '../functions/api/handler.ts';
import { createHandler as createCi } from '../functions/ci/handler.ts';
import { createHandler as createClassify } from '../functions/classify/handler.ts';
import { createHandler } from '../functions/interruptions/handler.ts';
import { createHandler as createNotify } from '../functions/notify/handler.ts';
import { createHandler as createReap } from '../functions/reap/handler.ts';
import { createHandler as createSweep } from '../functions/sweep/handler.ts';
import { createHandler as createWatcher } from '../functions/watcher/handler.ts';
import { prometheusMetrics } from '../shared/adapters/prometheus.ts';
import { disconnected, isCaughtUp } from '../shared/domain/freshness.ts';
import type { Variables } from '../shared/domain/settings/variables.ts';
import { UsageError } from '../shared/lib/errors.ts';
import { SECOND } from '../shared/lib/time.ts';
import { isLoopback } from '../shared/lib/urls.ts';
import type { HostedBackend } from '../shared/ports/backend.ts';
import { invocation } from '../shared/ports/invocation.ts';
import { METRICS } from '../shared/ports/metrics.ts';
import type { Deps, Host } from '../shared/services/deps.ts';
import { createDeps } from '../shared/services/deps.ts';
import { SINGLETON_ID } from '../shared/store/keys.ts';
import { listen } from './http-server.ts';
import { checkQueuesFor } from './reload.ts';

export interface ServiceOptions extends Omit<Host, 'secrets' | 'metrics'> {
  backend: HostedBackend;
  host: string;
  port: number;
  variables: Variables;
  assets(): Promise<Assets>;
}

export interface Service {
  url: string;
  deps: Deps;
  /** Resolves with false if the table has not caught up in time. */
  caughtUp(withinMs: number): Promise<boolean>;
  /** It gives up the lead at once, and goes on answering for `delayMs`. */
  stop(delayMs?: number): Promise<void>;
}

const DRAIN_WITHIN = 10 * SECOND;

/** Hosts the eight functions in one process, playing the parts of the scheduler, the event sources and the gateway. */
export async function startService(options: ServiceOptions): Promise<Service> {
  const { backend, host, port, clock, log, variables, assets } = options;
  if (!isLoopback(host) && !variables.PODVIGIL_TOKEN?.trim() && !options.config.audience) {
    throw new UsageError(
      `listening on ${host} needs PODVIGIL_TOKEN or auth.kubernetes; without a token podvigil listens on loopback only.`,
    );
  }
  checkQueuesFor(options.config, backend);
  // Each request reads them, and each read of process.env is a call into the C library.
  const secrets = { ...variables };
  // Two releases of one name differ in neither their pods' names nor, it may be, their databases' addresses.
  const place = [backend.place, variables.POD_NAMESPACE].filter(Boolean).join(' ');
  const deps = createDeps({
    ...options,
    backend: { ...backend, place },
    metrics: prometheusMetrics(METRICS),
    startedAt: clock.now(),
    secrets: async () => secrets,
  });
  const readInterruptions = await interruptionsReader(deps, variables);
  await deps.installation();
  // These reads refuse data of a newer format. With no watcher leading, the last heartbeat speaks for nobody.
  const { leader } = (await deps.store.watcher.get(SINGLETON_ID)) ?? {};
  await deps.store.status.update(SINGLETON_ID, (status) =>
    status?.heartbeat && backend.elector.isVacant(leader, clock.now()) ? disconnected(status) : undefined,
  );

  const server = await listen(createApi(deps, { withoutToken: 'loopback', assets }), host, port, log);
  const [producing, consuming] = [new AbortController(), new AbortController()];
  setMaxListeners(0, producing.signal, consuming.signal);
  const repeat = async (name: string, everyMs: number, run: () => Promise<unknown>) => {
    while (!producing.signal.aborted) {
      await run().catch((error) => log.error(`the ${name} failed and will run again`, {}, error));
      await clock.sleep(everyMs, producing.signal);
    }
  };
  const [watcher, sweep] = [createWatcher(deps), createSweep(deps, backend.sweepEveryMs)];
  const consumers = backend.consume(
    {
      observations: createClassify(deps),
      reap: createReap(deps),
      alerts: createNotify(deps),
      ci: createCi(deps),
    },
    consuming.signal,
  );
  const producers = Promise.all([
    repeat('watcher', 2 * SECOND, () => watcher({}, invocation(producing.signal))),
    repeat('sweep', backend.sweepEveryMs, () => sweep({}, invocation(producing.signal))),
    readInterruptions?.(producing.signal),
  ]);

  return {
    url: server.url,
    deps,
    async caughtUp(withinMs) {
      for (
        const deadline = clock.monotonic() + withinMs;
        clock.monotonic() < deadline;
        await clock.sleep(20)
      ) {
        if (isCaughtUp(await deps.status.read(), clock.now())) return true;
      }
      return false;
    },
    // The queues go on working until the watcher has saved its place.
    async stop(delayMs = 0) {
      producing.abort();
      const impatience = setTimeout(() => consuming.abort(), delayMs + DRAIN_WITHIN);
      await Promise.all([server.close(delayMs), producers]);
      clearTimeout(impatience);
      consuming.abort();
      await consumers;
      await backend.table.close();
    },
  };
}

const VARIABLE = 'PODVIGIL_INTERRUPTIONS_QUEUE_URL';

/** What reads EC2's notices until its signal fires, if a queue of them is named. Only then is the SDK loaded. */
async function interruptionsReader(
  deps: Deps,
  variables: Variables,
): Promise<((signal: AbortSignal) => Promise<void>) | undefined> {
  const url = variables[VARIABLE]?.trim();
  if (!url) return undefined;
  if (!/^https?:\/\/[^/\s]+\/\S+$/.test(url))
    throw new UsageError(
      `${VARIABLE} must be the URL of an SQS queue, such as https://sqs.us-east-1.amazonaws.com/123456789012/NAME`,
    );
  const { pollQueues } = await import('../shared/adapters/aws/sqs-poller.ts');
  // A cluster on another backend has no other reason to set AWS_REGION.
  const region = url.match(/^https:\/\/sqs\.([a-z0-9-]+)\.amazonaws\./)?.[1];
  const queue = { name: 'interruptions', url, handler: createHandler(deps), batchesAtOnce: 2 };
  return (signal) => pollQueues([queue], deps.log, signal, region);
}
