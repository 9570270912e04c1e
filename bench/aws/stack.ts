import type { APIGatewayProxyEventV2 } from 'aws-lambda';
import { createHandler as createApi } from '../../functions/api/handler.ts';
import { createHandler as createCi } from '../../functions/ci/handler.ts';
import { createHandler as createClassify } from '../../functions/classify/handler.ts';
import { createHandler as createNotify } from '../../functions/notify/handler.ts';
import { createHandler as createReap } from '../../functions/reap/handler.ts';
import { createHandler as createSweep } from '../../functions/sweep/handler.ts';
import { SendBuffer } from '../../functions/watcher/send-buffer.ts';
import { KubeEventSource } from '../../functions/watcher/sources/events.ts';
import { NodeSource } from '../../functions/watcher/sources/nodes.ts';
import { OwnerSource } from '../../functions/watcher/sources/owners.ts';
import { PodSource } from '../../functions/watcher/sources/pods.ts';
import { awsCoordination } from '../../shared/adapters/aws/backend.ts';
import { createLog } from '../../shared/adapters/json-log.ts';
import { PlaybackCluster } from '../../shared/adapters/playback/playback-cluster.ts';
import { configFrom } from '../../shared/config/load.ts';
import { cloudWatchMetrics, type Handler, withMetrics } from '../../shared/lambda/metric-lines.ts';
import type { Json } from '../../shared/lib/json.ts';
import { MINUTE, SECOND } from '../../shared/lib/time.ts';
import type { Sockets } from '../../shared/ports/backend.ts';
import { systemClock } from '../../shared/ports/clock.ts';
import { invocation, sqsEvent } from '../../shared/ports/invocation.ts';
import type { QueueName } from '../../shared/ports/queue.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { createDeps } from '../../shared/services/deps.ts';
import type { Run } from '../support/run.ts';
import { Meter } from './meter.ts';
import { meteredTable } from './metered-table.ts';

export const TOKEN = 'bench';

export interface StackOptions {
  pool?: { maxLeasesPerPod: number };
  /** By default a ring is counted, and goes nowhere. */
  sockets?: Sockets;
}

export type Stack = Awaited<ReturnType<typeof awsStack>>;

/**
 * The functions as Lambda runs them, each with its own caches, on a clock that can be put forward. Every message
 * travels alone, which is the dearest case: a send, a receive, a delete and an invocation.
 */
export async function awsStack(run: Run, { pool, sockets }: StackOptions = {}) {
  const openTable = await meteredTable(run);
  const meter = new Meter();
  let skew = 0;
  const clock = { ...systemClock, now: () => Date.now() + skew, monotonic: () => performance.now() + skew };
  const cluster = new PlaybackCluster(clock);
  const config = configFrom({
    pools: {
      runners: {
        namespace: 'ci',
        selector: 'app=runner',
        container: 'runner',
        reap: { mode: 'on' },
        ...pool,
      },
    },
  });
  let messages: { queue: QueueName; body: string; at: number }[] = [];

  function container(payer = meter, metrics = cloudWatchMetrics()): Deps {
    const queueOf = (queue: QueueName) => ({
      flush: async () => true,
      async send(tasks: unknown[], delayMs = 0) {
        payer.usage.sqs += 3 * tasks.length;
        payer.invoked(tasks.length);
        for (const task of tasks)
          messages.push({ queue, body: JSON.stringify(task), at: clock.now() + delayMs });
      },
    });
    return createDeps({
      config,
      backend: {
        place: 'bench',
        ...awsCoordination(clock),
        table: openTable(payer),
        sockets: sockets ?? { url: 'wss://nowhere.invalid', post: async () => void payer.usage.gateway++ },
        queues: {
          observations: queueOf('observations'),
          reap: queueOf('reap'),
          alerts: queueOf('alerts'),
          ci: queueOf('ci'),
        },
      },
      cluster,
      clock,
      metrics,
      log: createLog((line) => {
        payer.logged(line);
        if (/"level":"(warn|error)"/.test(line)) console.error(line);
      }, 'info'),
      secrets: async () => ({ PODVIGIL_TOKEN: TOKEN }),
    });
  }
  /** Metrics are log lines, which a function writes after each invocation. */
  function hosted<Event, Result>(create: (deps: Deps) => Handler<Event, Result>, payer = meter) {
    const metrics = cloudWatchMetrics();
    return withMetrics(create(container(payer, metrics)), () => {
      for (const line of metrics.drain('podvigil-dev', clock.now())) payer.logged(line);
    });
  }
  const consumers = {
    observations: hosted(createClassify),
    reap: hosted(createReap),
    alerts: hosted(createNotify),
    ci: hosted(createCi),
  };
  const watcher = container();
  const buffer = new SendBuffer(watcher, new AbortController().signal);
  const pods = new PodSource(watcher, buffer);
  const feeds = {
    pods,
    events: new KubeEventSource(watcher, buffer, pods, new OwnerSource(watcher, buffer)),
    nodes: new NodeSource(watcher, buffer),
  };
  // Heartbeats and the sweep's own reads are the idle cost, which is counted apart. What the sweep sends is not.
  const free = container(new Meter());
  const sweep = createSweep({ ...free, queues: watcher.queues }, MINUTE);
  let [sweptAt, version] = [clock.now(), 0];

  async function deliver(batchSize = 1): Promise<void> {
    for (;;) {
      await buffer.flush();
      const due = messages.filter(({ at }) => at <= clock.now());
      const queue = due[0]?.queue;
      if (!queue) return;
      const batch = due.filter((message) => message.queue === queue).slice(0, batchSize);
      messages = messages.filter((message) => !batch.includes(message));
      const event = sqsEvent(batch.map(({ body }, i) => ({ id: String(i), body })));
      const { batchItemFailures } = await consumers[queue](event, invocation());
      if (batchItemFailures.length > 0) throw new Error(`a task of the ${queue} queue failed`);
    }
  }

  /** One warm instance of the api function. */
  function rawApi(payer = meter) {
    const handler = hosted(
      (deps) => createApi(deps, { withoutToken: 'refuse', assets: async () => ({}) }),
      payer,
    );
    return (method: string, target: string, more: Record<string, string> = {}, body = '') => {
      const [path, rawQueryString = ''] = target.split('?');
      const headers = { authorization: `Bearer ${TOKEN}`, ...more };
      const event = {
        version: '2.0',
        rawQueryString,
        headers,
        body,
        requestContext: { http: { method, path } },
      };
      payer.invoked();
      payer.usage.gateway++;
      return handler(event as unknown as APIGatewayProxyEventV2, invocation());
    };
  }

  return {
    meter,
    clock,
    cluster,
    container,
    deliver,
    /** Hands the watcher one line of a watch stream. */
    see(resource: keyof typeof feeds, type: string, raw: Json): void {
      cluster.play(type, raw);
      const stamp = { epoch: 0, rv: String(++version + 1e6), at: clock.now() };
      feeds[resource].change(raw, stamp, { deleted: type === 'DELETED' || undefined });
    },
    /** Lets time pass, with its heartbeats, sweeps and delayed messages. */
    async pass(ms: number): Promise<void> {
      const until = clock.now() + ms;
      do {
        const next = Math.min(
          until,
          clock.now() + 20 * SECOND,
          sweptAt + MINUTE,
          ...messages.map(({ at }) => at),
        );
        skew += Math.max(0, next - clock.now());
        await free.status.record({ type: 'heartbeat', at: clock.now(), epoch: 0, connected: true });
        if (clock.now() >= sweptAt + MINUTE) {
          sweptAt = clock.now();
          await sweep({}, invocation());
        }
        await deliver();
      } while (clock.now() < until);
    },
    rawApi,
    /** The same, for a client that sends no header of its own and expects success. */
    api(payer = meter) {
      const ask = rawApi(payer);
      return async <T>(method: string, target: string): Promise<T> => {
        const { statusCode = 200, body = 'null' } = await ask(method, target);
        if (statusCode >= 300) throw new Error(`${method} ${target}: ${body}`);
        return JSON.parse(body);
      };
    },
  };
}
