import config from 'podvigil:config';
import { awsBackend, awsNamesFrom } from '../adapters/aws/backend.ts';
import { clusterAccess } from '../adapters/aws/cluster-access.ts';
import { withEarlyRetries } from '../adapters/aws/early-retry.ts';
import { secretVariables } from '../adapters/aws/secrets.ts';
import { gatewaySockets } from '../adapters/aws/sockets.ts';
import { createLog } from '../adapters/json-log.ts';
import { apiServer } from '../adapters/kubernetes/api-server.ts';
import { clusterClock } from '../adapters/kubernetes/cluster-clock.ts';
import { systemClock } from '../ports/clock.ts';
import type { QueueHandler } from '../ports/invocation.ts';
import { LOG_LEVELS } from '../ports/log.ts';
import type { Deps } from '../services/deps.ts';
import { createDeps } from '../services/deps.ts';
import { cloudWatchMetrics, type Handler, withMetrics } from './metric-lines.ts';

/** Hosts one function on Lambda. Nothing here touches the network before the function asks for it. */

// console.log would put a prefix on each line, and CloudWatch reads metrics only from bare JSON.
const write = (line: string) => void process.stdout.write(`${line}\n`);

export function onLambda<Event, Result>(
  create: (deps: Deps) => Handler<Event, Result>,
): Handler<Event, Result> {
  const { env } = process;
  const time = clusterClock(systemClock);
  const { clock, skew } = time;
  const log = createLog(
    write,
    LOG_LEVELS.find((level) => level === env.PODVIGIL_LOG_LEVEL),
  );
  const metrics = cloudWatchMetrics();
  const deps = createDeps({
    config,
    backend: {
      ...awsBackend(awsNamesFrom(env), clock),
      sockets: env.PODVIGIL_SOCKET_URL ? gatewaySockets(env.PODVIGIL_SOCKET_URL) : undefined,
    },
    // AWS checks signatures and metrics against its own time, which is the host's.
    cluster: apiServer(clusterAccess(env, { clock: systemClock, log }), { time }),
    clock,
    skew,
    log,
    metrics,
    secrets: secretVariables(env.PODVIGIL_SECRET, { clock, log }),
  });
  return withMetrics(create(deps), () =>
    metrics.drain(env.PODVIGIL_STACK ?? 'podvigil', systemClock.now()).forEach(write),
  );
}

/** Hosts the function that takes a queue's messages. */
export const consumerOnLambda = (create: (deps: Deps) => QueueHandler, url: string | undefined) =>
  onLambda((deps) => withEarlyRetries(create(deps), { url }, deps.log));
