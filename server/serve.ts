import { apiServer } from '../shared/adapters/kubernetes/api-server.ts';
import { clusterClock } from '../shared/adapters/kubernetes/cluster-clock.ts';
import { findCluster } from '../shared/adapters/kubernetes/kubeconfig.ts';
import { messageOf, UsageError } from '../shared/lib/errors.ts';
import { SECOND } from '../shared/lib/time.ts';
import { systemClock } from '../shared/ports/clock.ts';
import { ADAPTERS } from './backends.ts';
import { defaultDataFolder, settleDataFolder } from './data-folder.ts';
import { bundledAssets, stderrLog, stopSignal } from './lifetime.ts';
import { reloadTriggers } from './reload-triggers.ts';
import { startService } from './service.ts';
import type { ServeFlags } from './settings.ts';
import { configFileOf, configFromFlags, configInFile } from './settings.ts';

export async function serve(flags: ServeFlags, file = configFileOf(flags)): Promise<void> {
  if ((flags.shutdownDelay ?? 0) > 10 * SECOND) throw new UsageError('--shutdown-delay may be 10s at most.');
  const log = stderrLog(flags.logLevel);
  const written = file ? configInFile(file) : undefined;
  const target = findCluster(flags, process.env);
  const config = written ?? configFromFlags(flags, target.namespace);
  const data =
    flags.backend === 'embedded'
      ? (flags.data ?? (await settleDataFolder(defaultDataFolder(target.server, config, file))))
      : undefined;
  const stopped = stopSignal();
  const beginReloading = reloadTriggers(file, flags.watchConfig === true, stopped);

  const time = clusterClock(systemClock);
  const { clock, skew } = time;
  const cluster = apiServer(target.connect, { time });
  // Nothing is read or written by the host's time, if the cluster can be asked for its own.
  await cluster.ping().catch(() => {});

  const backend = await (await ADAPTERS[flags.backend]()).open({ data, variables: process.env }, clock, log);
  const { host, port } = flags;
  const service = await startService({
    config,
    cluster,
    backend,
    host,
    port,
    clock,
    skew,
    log,
    variables: process.env,
    assets: bundledAssets,
  }).catch((error) => {
    throw error instanceof UsageError
      ? error
      : new UsageError(`cannot use the ${flags.backend} backend: ${messageOf(error)}. Try podvigil doctor.`);
  });
  log.info('started', {
    context: target.context,
    server: target.server,
    config: file,
    backend: flags.backend,
    data,
  });
  for (const { name, namespaces, selectorText, reap } of config.pools)
    log.info('watching', {
      pool: name,
      namespace: String(namespaces),
      selector: selectorText,
      reap: reap.mode,
    });

  beginReloading(service.deps);
  // A script that waits for this line can pick at once.
  await Promise.race([service.caughtUp(5 * SECOND), stopped]);
  process.stdout.write(`listening on ${service.url}\n`);
  await stopped;
  log.info('stopping');
  await service.stop(flags.shutdownDelay);
}
