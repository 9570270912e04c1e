import { fork } from 'node:child_process';
import { once } from 'node:events';
import { HOUR, SECOND, sleep } from '../../shared/lib/time.ts';
import { syntheticAws } from '../aws/synthetic-aws.ts';
import { type Figure, type Result, show } from '../result.ts';
import { gaugesOf } from '../support/gauges.ts';
import { eventually, median, range } from '../support/measure.ts';
import type { Run } from '../support/run.ts';
import { program } from '../support/service.ts';
import { syntheticCluster, uidOf, WAVE } from '../support/synthetic-cluster.ts';

const PODS = 150_000;
const REFRESHES = 4;
const CACHE_IS_STALE_AFTER = 3.05 * SECOND;
const WAVES = 2;

/** The two functions that hold a whole pool, at Kubernetes' own limit of 5,000 nodes and 150,000 pods. */
export async function scale(run: Run): Promise<Result> {
  const cluster = await syntheticCluster(run, { pods: PODS, nodes: 5000 });
  const aws = await syntheticAws(run, PODS);
  const env = {
    AWS_ENDPOINT_URL: aws.endpoint,
    AWS_REGION: 'us-east-1',
    AWS_ACCESS_KEY_ID: 'none',
    AWS_SECRET_ACCESS_KEY: 'none',
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
  };
  const start = (part: string, ...settings: string[]) => {
    // Without a bound, V8 would size its heap by this machine's memory and not by a Lambda's.
    const child = fork(program('one-function'), [part, cluster.kubeconfig, ...settings], {
      env,
      execArgv: ['--max-old-space-size=400'],
    });
    run.onEnd(() => child.kill('SIGKILL'));
    const died = once(child, 'exit').then(() => Promise.reject(new Error(`the ${part} exited`)));
    died.catch(() => {});
    const { cpuMs, peakMb } = gaugesOf(child);
    async function measure(what: string, work: () => Promise<unknown>, times = 1) {
      const before = cpuMs();
      aws.meter.reset();
      await Promise.race([work(), died]);
      return [what, (cpuMs() - before) / SECOND / times, peakMb(), aws.meter.usage.reads / times];
    }
    return { child, measure };
  };

  const api = start('api');
  const readCache = async () => {
    api.child.send('read');
    const [size] = await once(api.child, 'message');
    if (size !== PODS) throw new Error(`the cache has ${size} pods`);
  };
  const rows = [
    await api.measure('api: starts and reads the pool', readCache),
    await api.measure(
      'api: refreshes it, while 500 pods change each second',
      async () => {
        for (const _ of range(REFRESHES)) await sleep(CACHE_IS_STALE_AFTER).then(readCache);
      },
      REFRESHES,
    ),
  ];
  const watcher = start('watcher');
  rows.push(
    await watcher.measure('watcher: reads the pool, lists the cluster and sends every pod', () =>
      eventually('the watcher has caught up', async () => aws.heardHeartbeat),
    ),
    await watcher.measure(
      'watcher: follows 250 lifetimes',
      async () => {
        for (const _ of range(WAVES)) await cluster.wave();
        await eventually('every delete is sent', async () => aws.deletedAt.size === WAVES * WAVE);
      },
      (WAVES * WAVE) / 250,
    ),
  );

  /** From the moment that a new watcher leads until it has caught up, a pod is deleted every 100 ms. */
  let deleted = 0;
  async function replace(old: ReturnType<typeof start>, what: string, ...settings: string[]) {
    old.child.kill('SIGKILL');
    await once(old.child, 'exit');
    const stored = () => aws.items.get('default#watcher#only')?.body;
    const record = () => JSON.parse(stored()?.S ?? '{}');
    const { id, expiresAt } = record().leader;
    // A first list is soon repeated, which would make a list of every change of watcher here.
    const checkpoint = { ...record().checkpoint, incomplete: false, relistAt: Date.now() + HOUR };
    Object.assign(stored() ?? {}, { S: JSON.stringify({ ...record(), checkpoint }) });
    await sleep(expiresAt - Date.now());
    aws.heardHeartbeat = false;
    const next = start('watcher', ...settings);
    await eventually('the new watcher leads', async () => record().leader.id !== id, 5);
    const deletes: [string, number][] = [];
    for (; !aws.heardHeartbeat; await sleep(100)) {
      deletes.push([uidOf(deleted), performance.now()]);
      cluster.delete(deleted++);
    }
    await eventually('every delete is sent', async () => deletes.every(([uid]) => aws.deletedAt.has(uid)));
    const delays = deletes.map(([uid, at]) => (aws.deletedAt.get(uid) ?? Infinity) - at);
    figures.push({
      what: `150,000 pods: a death is held back by ${what}, at worst`,
      value: Math.max(...delays),
      unit: 'ms',
      target: { atMost: 2000 },
      detail: `${deletes.length} deaths, median ${show(median(delays))} ms`,
    });
    return next;
  }
  const figures: Figure[] = [];
  await replace(await replace(watcher, 'a change of watcher'), 'a list', '1h');
  return {
    figures,
    tables: { scale: { head: ['function', 'CPU, s', 'peak memory, MB', 'read units'], rows } },
  };
}
