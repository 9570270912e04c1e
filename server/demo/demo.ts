import { setMaxListeners } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DEFAULT_URL } from '../../client/connection.ts';
import { Client } from '../../client/index.ts';
import { readObjects } from '../../offline/read-objects.ts';
import { embeddedBackend } from '../../shared/adapters/embedded/backend.ts';
import { PlaybackCluster } from '../../shared/adapters/playback/playback-cluster.ts';
import { configFrom } from '../../shared/config/load.ts';
import { UsageError } from '../../shared/lib/errors.ts';
import { printStatus } from '../../shared/lib/terminal.ts';
import { SECOND } from '../../shared/lib/time.ts';
import { systemClock } from '../../shared/ports/clock.ts';
import { bundledAssets, stderrLog, stopSignal } from '../lifetime.ts';
import { startService } from '../service.ts';
import { nodeLine } from './cast.ts';
import { evictedJob, standInForGitLab } from './gitlab.ts';
import { holdLeases } from './holders.ts';
import { narrate } from './narrator.ts';
import { countPastWeek } from './past-week.ts';
import { play, type RecordedEvent, shift, withoutPast } from './player.ts';
import { BROKEN_GPU, BROKEN_GPU_LOG, STORY_POOLS, standingPods, stories } from './stories.ts';

const OWN_NODE = 'demo-node';

export interface DemoFlags {
  host: string;
  port: number;
  speed: number;
  container?: string;
}

/** The real functions, fed from recordings in place of a cluster. Its data is temporary, and it alerts nobody. */
export async function demo(files: string[], { host, port, speed, container }: DemoFlags): Promise<void> {
  const recordings = await Promise.all(files.map(readRecording));
  const builtIn = files.length === 0;
  const now = Date.now();
  const lines = builtIn
    ? [...stories(now, speed), ...evictedJob(now, speed)]
    : [
        ...standingPods(['demo/ready-0', 'demo/ready-1', 'demo/ready-2'], now, [OWN_NODE]),
        // Where the recordings have no nodes, a count of nodes would be of this one alone.
        ...(recordings.flat().some(({ object }) => object.kind === 'Node') ? [nodeLine(OWN_NODE, now)] : []),
        ...recordings.flatMap((recording) => shift(recording, now + SECOND / 4, speed)),
      ];

  const stopped = stopSignal();
  const playing = new AbortController();
  setMaxListeners(0, playing.signal);
  const [cluster, log] = [new PlaybackCluster(systemClock), stderrLog('warn')];
  const playNext = (next: RecordedEvent[]) => void play(cluster, next, playing.signal);
  const config = configFrom({
    cluster: 'demo',
    ...(builtIn
      ? { pools: STORY_POOLS, ...(await standInForGitLab(playNext, playing.signal)) }
      : { pools: { default: { namespace: '*', container } } }),
  });
  cluster.logs.set(BROKEN_GPU, BROKEN_GPU_LOG);
  const folder = mkdtempSync(join(tmpdir(), 'podvigil-demo-'));
  try {
    const backend = embeddedBackend(folder, systemClock, log);
    const service = await startService({
      config,
      cluster,
      backend,
      host,
      port,
      clock: systemClock,
      log,
      variables: process.env,
      assets: bundledAssets,
    });
    // Played once the watcher listens, so that it sees every step and not only the last.
    await service.caughtUp(5 * SECOND);
    playNext(withoutPast(lines, now));
    if (builtIn) await countPastWeek(service.deps, now);
    const client = new Client({ url: service.url });
    await client.select('default', { wait: '5s' });

    process.stdout.write(`listening on ${service.url}\n`);
    printStatus(
      `This is a demo, played from recordings; no cluster is touched. The dashboard is at ${service.url}/`,
    );
    if (builtIn)
      holdLeases(client, cluster, playing.signal).catch(
        (error) => playing.signal.aborted || log.warn('the leases broke off', {}, error),
      );
    const told = builtIn ? narrate(client, playing.signal) : Promise.resolve();
    told.then(
      () => suggest(service.url, builtIn),
      (error) => playing.signal.aborted || log.warn('the story broke off', {}, error),
    );
    await stopped;
    playing.abort();
    await service.stop();
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

async function readRecording(file: string): Promise<RecordedEvent[]> {
  const lines: RecordedEvent[] = [];
  for await (const { at, type = 'ADDED', object } of readObjects(file)) {
    if (at === undefined)
      throw new UsageError(
        `${file} is not a recording: each line needs "at", "type" and "object". To read a kubectl dump, use podvigil explain -f.`,
      );
    lines.push({ at, type, object });
  }
  return lines;
}

function suggest(url: string, builtIn: boolean): void {
  const podvigil = process.env.npm_lifecycle_event ? 'npx podvigil' : 'podvigil';
  const commands = [
    'pods',
    'select --pool default --key my-project',
    'history',
    ...(builtIn
      ? [
          'explain ml/train-0',
          'wait ml/eval-0',
          'explain --job ml/sweep',
          'reap --plan',
          'reruns',
          'report',
          'nodes',
        ]
      : []),
  ];
  const setUrl = url === DEFAULT_URL ? [] : [`export PODVIGIL_URL=${url}`];
  printStatus(
    `\nTry these in another terminal. Ctrl-C ends the demo.\n${[...setUrl, ...commands.map((command) => `${podvigil} ${command}`)].map((line) => `   ${line}`).join('\n')}`,
  );
}
