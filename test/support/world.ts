import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, inject, onTestFinished } from 'vitest';
import { awsNamesFrom } from '../../shared/adapters/aws/backend.ts';
import { sqsBackend } from '../../shared/adapters/aws/sqs-poller.ts';
import { embeddedBackend } from '../../shared/adapters/embedded/backend.ts';
import { createLog } from '../../shared/adapters/json-log.ts';
import { apiServer } from '../../shared/adapters/kubernetes/api-server.ts';
import { clusterClock } from '../../shared/adapters/kubernetes/cluster-clock.ts';
import { findCluster } from '../../shared/adapters/kubernetes/kubeconfig.ts';
import { configFrom } from '../../shared/config/load.ts';
import { lazy } from '../../shared/lib/concurrency.ts';
import { createAwsStack } from './aws-stand-ins.ts';
import { apiAt, startListening, temporaryFolder } from './cli.ts';
import { testClock } from './clock.ts';
import { fullPlane, hasCluster, startControlPlane } from './control-plane.ts';
import { createKubelet } from './kubelet.ts';
import { createDatabase, openPostgres } from './postgres.ts';
import { hasPostgres } from './postgres-server.ts';
import { startOnLoopback } from './service.ts';

/** For the tests of waking, ordering and limits, which each backend does in its own way. The others run once. */
export const BACKENDS = ['embedded', 'aws', ...(hasPostgres ? ['postgres'] : [])];

/** For tests that need a real API server. */
export const withCluster = describe.skipIf(!hasCluster);

/** A worker runs one test at a time, so its tests can share a control plane, and even restart it. */
const workersPlane = lazy(() =>
  startControlPlane({ folder: join(inject('planes'), process.env.VITEST_POOL_ID) }),
);

/** A namespace, a node, a store and a clock for one test. `full` adds the controller manager and the scheduler. */
export async function newWorld(backendName = 'embedded', { full = false } = {}) {
  const plane = await (full ? fullPlane() : workersPlane());
  const kubelet = await createKubelet(plane.kube);
  // Nodes belong to no namespace, and a dead one would count towards the next test's breaker.
  onTestFinished(() => plane.kube('DELETE', '/api/v1/nodes'));
  const folder = temporaryFolder();
  const worldClock = testClock();
  const env = (await { aws: createAwsStack, postgres: createDatabase }[backendName]?.()) ?? {};
  /** One pool, `runners`, over the test's namespace. */
  const settingsOf = ({ pool = {}, ...rest } = {}) => ({
    pools: {
      runners: { namespace: kubelet.namespace, selector: 'app=runner', container: 'runner', ...pool },
    },
    ...rest,
  });
  const helpers = (api) => {
    const pod = async (name, query = '') =>
      (await api(`GET /v1/pods/${kubelet.namespace}/${name}${query}`)).body;
    return {
      pod,
      /** Waits until the pod's route says so, and returns what it says. */
      sees: async (name, expected) => {
        await expect
          .poll(() => pod(name))
          .toMatchObject(typeof expected === 'string' ? { state: expected } : expected);
        return pod(name);
      },
      counts: (expected) =>
        expect
          .poll(async () => (await api('GET /v1/pools')).body.pools[0].counts, { interval: 200 })
          .toMatchObject(expected),
    };
  };

  return {
    plane,
    kubelet,
    folder,
    env,
    clock: worldClock,
    /**
     * The service in this process. `wrap` may stand between it and the cluster, or the backend. It runs on the world's
     * clock, or with a `hostClock` on the API server's, as `serve` does.
     */
    async start(
      settings = {},
      {
        wrapCluster = (cluster) => cluster,
        wrapBackend = (backend) => backend,
        variables = {},
        kubeconfig = plane.kubeconfig,
        waits = true,
        hostClock = undefined,
        assets = async () => ({}),
      } = {},
    ) {
      const time = hostClock && clusterClock(hostClock);
      const clock = time?.clock ?? worldClock;
      const lines = [];
      const log = createLog((line) => lines.push(line), 'debug');
      const backend =
        backendName === 'aws'
          ? sqsBackend(awsNamesFrom(env), clock, log)
          : backendName === 'postgres'
            ? await openPostgres(env, clock, log)
            : embeddedBackend(folder, clock, log);
      const cluster = wrapCluster(apiServer(findCluster({ kubeconfig }, {}).connect, { time }), time);
      if (time) await cluster.ping().catch(() => {});
      const service = await startOnLoopback({
        config: configFrom(settingsOf(settings)),
        cluster,
        backend: wrapBackend(backend),
        clock,
        skew: time?.skew,
        log,
        variables,
        assets,
      });
      const once = {};
      const stop = () => {
        worldClock.resume();
        once.stopping ??= service.stop();
        return once.stopping;
      };
      onTestFinished(async ({ task }) => {
        await stop();
        if (task.result?.state === 'fail') console.error(lines.slice(-30).join('\n'));
      });
      if (waits) expect(await service.caughtUp(90_000)).toBe(true);
      const api = apiAt(service.url);
      return { ...service, stop, lines, api, ...helpers(api) };
    },
    /** The built CLI's `serve`, in a process of its own, on the same store. */
    async spawn(settings = {}, { args = [], variables = {}, kubeconfig = plane.kubeconfig } = {}) {
      const file = join(folder, 'podvigil.yaml');
      writeFileSync(file, JSON.stringify(settingsOf(settings)));
      const service = await startListening(
        [
          'serve',
          '--config',
          file,
          '--kubeconfig',
          kubeconfig,
          '--backend',
          backendName,
          '--data',
          folder,
          ...args,
        ],
        { env: { ...env, ...variables } },
      );
      return Object.assign(service, helpers(service.api));
    },
  };
}

/** Lets a test hold every watch back, as a slow network would. */
export function holdableWatches() {
  let gate = Promise.resolve();
  let open = () => {};
  onTestFinished(() => open());
  return {
    hold: () => {
      gate = new Promise((resolve) => {
        open = resolve;
      });
    },
    release: () => open(),
    wrapCluster: (cluster) => ({
      ...cluster,
      async watch(scope, version, signal) {
        const batches = await cluster.watch(scope, version, signal);
        const stopped = new Promise((resolve) => signal.addEventListener('abort', resolve));
        return (async function* () {
          for await (const batch of batches) {
            await Promise.race([gate, stopped]);
            yield batch;
          }
        })();
      },
    }),
  };
}
