import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { SECOND } from '../../shared/lib/time.ts';
import { cast, isAboutNode, withMetadata } from './cast.ts';
import { type RecordedEvent, shift } from './player.ts';
import evicted from './recordings/evicted-node-memory-pressure.jsonl';
import healthy from './recordings/healthy.jsonl';

/** A GitLab job that is evicted, and as much of GitLab as it takes to run it again. */

export const EVICTED_JOB = 'gitlab/runner-project-42-concurrent-0';
const NEXT_ATTEMPT = 'gitlab/runner-project-42-concurrent-1';
const PROJECT = 'payments/api';

const job = (id: number, status: string) => ({
  id,
  status,
  name: 'integration-tests',
  web_url: `https://gitlab.example.com/${PROJECT}/-/jobs/${id}`,
  pipeline: { id: 77 },
});
const [FIRST, SECOND_TRY] = [job(203, 'failed'), job(204, 'running')];

const asRunner = (lines: RecordedEvent[], { id, name, web_url }: typeof FIRST) =>
  withMetadata(
    lines.filter((line) => !isAboutNode(line)),
    { 'job.runner.gitlab.com/pod': `job-${id}`, 'project.runner.gitlab.com/root-namespace': 'payments' },
    { 'job.runner.gitlab.com/name': name, 'job.runner.gitlab.com/url': web_url },
  );

export function evictedJob(now: number, speed: number): RecordedEvent[] {
  const lines = shift(asRunner(cast(evicted, EVICTED_JOB, 'worker-3'), FIRST), now, 3 * speed);
  const last = lines.findLast(({ object }) => object.kind === 'Pod');
  // The runner clears its pod away.
  return last ? [...lines, { ...last, type: 'DELETED', at: last.at + (2 * SECOND) / speed }] : lines;
}

/** Listens on loopback, and returns the config that points there. It also takes the alerts, and drops them. */
export async function standInForGitLab(play: (lines: RecordedEvent[]) => void, signal: AbortSignal) {
  const jobs = [FIRST];
  const answers: Record<string, () => unknown> = {
    'GET /jobs/203': () => FIRST,
    'GET /jobs/203/trace': () => `Waiting for pod ${EVICTED_JOB} to be running `,
    'GET /pipelines': () => [],
    'GET /pipelines/77': () => ({ ref: 'main', sha: 'c0ffee', status: 'running' }),
    'GET /pipelines/77/jobs': () => jobs,
    'POST /jobs/203/retry': () => {
      jobs.push(SECOND_TRY);
      play(shift(asRunner(cast(healthy, NEXT_ATTEMPT, 'worker-4'), SECOND_TRY), Date.now()));
      return SECOND_TRY;
    },
    'POST /alerts': () => ({}),
  };
  const server = createServer(({ method, url = '' }, response) => {
    const answer = answers[`${method} ${url.replace(/^\/api\/v4\/projects\/[^/]+|\?.*/g, '')}`]?.();
    response.writeHead(answer ? 200 : 404, { connection: 'close' }).end(JSON.stringify(answer));
  });
  await once(server.listen({ host: '127.0.0.1', port: 0, signal }).unref(), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const rerun = { mode: 'on', jobs: ['*'] };
  return {
    ci: [
      {
        name: 'gitlab',
        type: 'gitlab',
        url,
        token: 'only-a-demo',
        projects: [PROJECT],
        comment: false,
        rerun,
      },
    ],
    alerts: [{ name: 'nobody', type: 'webhook', url: `${url}/alerts`, groupWait: '2s' }],
  };
}
