import { setImmediate } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { awsNamesFrom } from '../../shared/adapters/aws/backend.ts';
import { sqsBackend } from '../../shared/adapters/aws/sqs-poller.ts';
import { embeddedBackend } from '../../shared/adapters/embedded/backend.ts';
import { createLog } from '../../shared/adapters/json-log.ts';
import { PlaybackCluster } from '../../shared/adapters/playback/playback-cluster.ts';
import { configFrom } from '../../shared/config/load.ts';
import { gangOf } from '../../shared/domain/owners/gangs.ts';
import { systemClock } from '../../shared/ports/clock.ts';
import { createAwsStack } from './aws-stand-ins.ts';
import { differences, MOMENTS, REPORTS, STORIES, storyLines } from './cases.ts';
import { apiAt, temporaryFolder } from './cli.ts';
import { startReceiver } from './receiver.ts';
import { startOnLoopback } from './service.ts';

// An API server would stamp its own times on the objects, so the recordings are played to the real watcher
// from memory, on a clock that follows them.

async function startPipeline(backendName, start, { alerts = [], selector = 'app=runner' } = {}) {
  const clock = { ...systemClock, at: Date.parse(start), now: () => clock.at };
  const log = createLog(() => {});
  const cluster = new PlaybackCluster(clock);
  const backend =
    backendName === 'aws'
      ? sqsBackend(awsNamesFrom(await createAwsStack()), clock, log)
      : embeddedBackend(temporaryFolder(), clock, log);
  const config = configFrom({
    pools: { runners: { namespace: '*', selector, container: 'runner' } },
    alerts,
  });
  const service = await startOnLoopback({ config, cluster, backend, clock, log });
  onTestFinished(service.stop);
  expect(await service.caughtUp(90_000)).toBe(true);
  const api = apiAt(service.url);
  /** A placeholder has no pod route. */
  const judgedAfresh = async ({ namespace, name, uid, placeholder }) =>
    placeholder
      ? (await api('GET /v1/pools/runners/pods?cause=not-created')).body.pods.find((pod) => pod.uid === uid)
      : (await api(`GET /v1/pods/${namespace}/${name}?uid=${uid}`)).body;

  return {
    api,
    table: backend.table,
    async play(lines) {
      for (const { at, type, object } of lines) {
        clock.at = Math.max(clock.at, Date.parse(at));
        cluster.play(type, object);
        await setImmediate();
      }
    },
    /** The watcher's own heartbeat goes by real time, so one is sent along with the jump. */
    async jumpTo(time) {
      clock.at = Math.max(clock.at, Date.parse(time));
      await backend.queues.observations.send([
        { type: 'heartbeat', at: clock.at, epoch: 0, connected: true },
      ]);
    },
    /** Both what is stored and what is judged afresh. */
    async expectVerdict(uid, expected) {
      const both = async () => {
        const stored = (await service.deps.store.pods.get(uid))?.verdict;
        const fresh = stored && (await judgedAfresh(stored));
        return [...differences(stored, expected), ...differences(fresh, expected)];
      };
      await expect.poll(both, { interval: 20 }).toEqual([]);
    },
  };
}

/** Declares a test for each recorded case that is wanted, through the whole pipeline. */
export function testCases(backend, isWanted = (_name) => true) {
  test.each(STORIES.filter(isWanted))('%s', async (story) => {
    const lines = storyLines(story);
    const pipeline = await startPipeline(backend, lines[0].at);
    let played = '';
    for (const { now, uid, expect: expected } of MOMENTS.filter((moment) => moment.story === story)) {
      await pipeline.play(lines.filter(({ at }) => at > played && at <= now));
      played = now;
      await pipeline.jumpTo(now);
      await pipeline.expectVerdict(uid, expected);
    }
  });

  test.each(REPORTS.filter(({ id }) => isWanted(id)))('$id', async ({ objects, now, expect: expected }) => {
    // A report's Job may have lost its labels, and then only a pool of the whole namespace takes it.
    const pipeline = await startPipeline(backend, now, objects[0].kind === 'Job' ? { selector: '' } : {});
    await pipeline.play(objects.map((object) => ({ at: now, type: 'ADDED', object })));
    // A gang's first member is looked for a moment after its pods have been judged.
    for (const { kind, metadata } of objects)
      if (kind === 'Pod' && gangOf(metadata.namespace, { labels: metadata.labels ?? {} }))
        await pipeline.expectVerdict(metadata.uid, { uid: metadata.uid });
    await pipeline.jumpTo(new Date(Date.parse(now) + 2000).toISOString());
    // The service has no verdict on a pod that a suspended Job has yet to ask for.
    const [{ kind, metadata, spec }] = objects;
    if (kind === 'Job' && spec.suspend && !objects.some((each) => each.kind === 'Pod')) {
      const job = async () =>
        (await pipeline.api(`GET /v1/jobs/${metadata.namespace}/${metadata.name}`)).body;
      await expect.poll(async () => differences(await job(), { cause: expected.cause })).toEqual([]);
      return;
    }
    await pipeline.expectVerdict(
      objects.find(({ kind }) => kind === 'Pod')?.metadata.uid ??
        (objects[0].involvedObject ?? objects[0].metadata).uid,
      expected,
    );
  });

  test("an owner's news reaches a pod whose first verdict is still being written", async () => {
    const { objects, now, expect: expected } = REPORTS.find(({ id }) => id === 'tfjob-peer-failed');
    const { uid } = objects[0].involvedObject;
    const isNews = ({ reason }) => reason === 'TFJobFailed';
    const pipeline = await startPipeline(backend, now);
    const play = (some) => pipeline.play(some.map((object) => ({ at: now, type: 'ADDED', object })));
    const { table } = pipeline;
    const [put, getMany] = [table.put.bind(table), table.getMany.bind(table)];
    const isPod = ({ pk }) => pk.endsWith(`#pod#${uid}`);
    let ownerFoundItsPods: (() => void) | undefined;
    table.put = async (item) => {
      if (isPod(item) && item.body.verdict && !ownerFoundItsPods)
        await new Promise<void>((resolve) => {
          ownerFoundItsPods = resolve;
          play(objects.filter(isNews));
        });
      return put(item);
    };
    table.getMany = (keys) => getMany(keys).finally(() => keys.some(isPod) && ownerFoundItsPods?.());

    await play(objects.filter((object) => !isNews(object)));
    await pipeline.jumpTo(new Date(Date.parse(now) + 2000).toISOString());
    await pipeline.expectVerdict(uid, expected);
  });

  test('a rolling update, a completion and a slow pull send nothing, and the failure after them does', async () => {
    const receiver = await startReceiver();
    const quiet = [
      'rolling-update',
      'delete-graceful',
      'delete-sigterm-ignored',
      'exit-0',
      'native-sidecar-completed',
      'image-slow-pull',
      'image-429-then-ok',
      'statefulset-recreate',
    ];
    const lines = [...quiet, 'oom-killed'].flatMap(storyLines).sort((a, b) => a.at.localeCompare(b.at));
    const sink = (per) => ({ name: per, type: 'webhook', url: receiver.url, per, groupWait: 0 });
    const pipeline = await startPipeline(backend, lines[0].at, { alerts: [sink('incident'), sink('pod')] });
    await pipeline.play(lines);
    await expect
      .poll(async () => (await pipeline.api('GET /v1/pools')).body.pools[0].counts)
      .toMatchObject({ gone: 6, ready: 6, succeeded: 2, failed: 1 });
    // The clock keeps moving, since an incident that begins after a jump is due only a moment later.
    let now = Date.parse(lines.at(-1).at) + 5000;
    await expect
      .poll(async () => {
        now += 100;
        await pipeline.jumpTo(new Date(now).toISOString());
        return receiver.events.map(({ type }) => type).sort();
      })
      .toEqual(['dev.podvigil.incident.opened', 'dev.podvigil.pod.failed']);
    expect((await pipeline.api('GET /v1/alerts/deliveries')).body.deliveries).toHaveLength(2);
  });
}
