import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { chunks } from '../../shared/lib/concurrency.ts';
import { MINUTE, SECOND, sleep } from '../../shared/lib/time.ts';
import { range } from './measure.ts';
import type { Run } from './run.ts';
import { deletionOf, type Identity, lastPodOf, nodeObject, type Step, story } from './stories.ts';

export const NAMESPACE = 'ci';
/** More than the embedded queue has in hand at once, so that no two updates of a pod share a write. */
export const WAVE = 2500;

export const uidOf = (i: number): string => `00000000-0000-4000-8000-${String(i).padStart(12, '0')}`;

/** Speaks the API server's protocol from recordings, for sizes and rates that a real one here cannot reach. */
export async function syntheticCluster(run: Run, { pods = 0, nodes = 50, podIp = '192.0.2.10' } = {}) {
  const identity = (name: string, i: number, uid: string = randomUUID()): Identity => ({
    namespace: NAMESPACE,
    name,
    uid,
    node: `node-${i % nodes}`,
  });
  const ready = lastPodOf(story('healthy', Date.now() - MINUTE));
  const standing = (i: number) =>
    ready.text(identity(`runner-${i}`, i, uidOf(i))).replace(/"podIP":"[^"]*"/, `"podIP":"${podIp}"`);
  const lists = {
    pods: { count: pods, item: standing },
    nodes: { count: nodes, item: (i: number) => JSON.stringify(nodeObject(`node-${i}`)) },
    events: { count: 0, item: () => '' },
    jobs: { count: 0, item: () => '' },
  };
  const watches = new Map<string, ServerResponse>();
  const podWatches = new Set<ServerResponse>();
  /** The standing pods that were deleted, by number. */
  const deletes = new Map<number, { version: number; line: string }>();
  let version = 1_000_000;
  let born = 0;

  const server = createServer((request, response) => {
    const { pathname, searchParams: query } = new URL(request.url ?? '', 'http://localhost');
    const last = pathname.split('/').at(-1) ?? '';
    if (query.has('watch')) {
      const timer = setTimeout(() => response.end(), Number(query.get('timeoutSeconds')) * SECOND);
      response.on('close', () => clearTimeout(timer)).flushHeaders();
      if (!query.has('fieldSelector')) watches.set(last, response);
      if (last !== 'pods') return;
      podWatches.add(response.on('close', () => podWatches.delete(response)));
      for (const each of deletes.values())
        if (each.version > Number(query.get('resourceVersion'))) response.write(each.line);
    } else if (last === 'pods' || last === 'nodes' || last === 'events' || last === 'jobs') {
      const { count, item } = lists[last];
      const from = Number(query.get('continue'));
      const to = Math.min(count, from + Number(query.get('limit')));
      const metadata = { resourceVersion: String(version), continue: to < count ? String(to) : undefined };
      const items = range(to - from, from)
        .filter((i) => last !== 'pods' || !deletes.has(i))
        .map(item);
      response.end(`{"metadata":${JSON.stringify(metadata)},"items":[${items}]}`);
    } else if (/^runner-\d+$/.test(last)) response.end(standing(Number(last.slice('runner-'.length))));
    else if (last === 'log') response.end('a line of the log\n'.repeat(200));
    else if (last === 'apis') response.end('{"groups":[]}');
    else response.writeHead(last === 'version' ? 200 : 404).end('{}');
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  run.onEnd(() => server.close().closeAllConnections());

  const kubeconfig = join(run.folder(), 'kubeconfig');
  const cluster = {
    server: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    'insecure-skip-tls-verify': true,
  };
  writeFileSync(
    kubeconfig,
    JSON.stringify({
      'current-context': 'bench',
      contexts: [{ name: 'bench', context: { cluster: 'bench', user: 'bench' } }],
      clusters: [{ name: 'bench', cluster }],
      users: [{ name: 'bench', user: {} }],
    }),
  );

  /** Waits while the watcher is not reading, as TCP makes a real API server do. */
  async function send(step: Step, batch: Identity[], signal?: AbortSignal): Promise<void> {
    const isOpen = (watch?: ServerResponse) => watch?.writableEnded === false && !watch.writableNeedDrain;
    while (!isOpen(watches.get(step.resource)) && !signal?.aborted) await sleep(2);
    if (signal?.aborted) return;
    const lines = batch.map((pod) => {
      const object = step.text(pod).replace(/"resourceVersion":"\d+"/, `"resourceVersion":"${++version}"`);
      return `{"type":"${step.type}","object":${object}}\n`;
    });
    watches.get(step.resource)?.write(lines.join(''));
  }

  return {
    kubeconfig,
    /** Unlike a wave's, this change is kept for a watch that comes later. */
    delete(i: number): void {
      const object = standing(i).replace(/"resourceVersion":"\d+"/, `"resourceVersion":"${++version}"`);
      const line = `{"type":"DELETED","object":${object}}\n`;
      deletes.set(i, { version, line });
      for (const watch of podWatches) watch.write(line);
    },
    /** Takes a wave of pods through their whole lives, side by side. One in ten fails, and all are deleted. */
    async wave(signal?: AbortSignal): Promise<void> {
      const lives = (['exit-0', 'exit-1'] as const).map((name) => {
        const steps = story(name, Date.now() - MINUTE);
        const group = range(WAVE * (name === 'exit-0' ? 0.9 : 0.1)).map((i) => identity(`job-${born++}`, i));
        return { steps: [...steps, ...deletionOf(steps, Date.now())], batches: chunks(group, 100) };
      });
      for (const i of range(Math.max(...lives.map(({ steps }) => steps.length))))
        for (const { steps, batches } of lives)
          for (const step of steps.slice(i, i + 1))
            for (const batch of batches) await send(step, batch, signal);
    },
  };
}
