import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { iso } from '../../shared/lib/time.ts';
import { type Result, show } from '../result.ts';
import { ROOT } from '../support/borrowed.mjs';
import { jsonOf } from '../support/client.ts';
import { median, range, timed, times } from '../support/measure.ts';
import { realCluster } from '../support/real-cluster.ts';
import type { Run } from '../support/run.ts';
import { BARE_ENV } from '../support/service.ts';

const PODS = 5000;
const RUNS = 3;
const JOBS = '/apis/batch/v1/namespaces/ci/jobs';

/** Each command, and what its answer must say. */
const COMMANDS = {
  'explain pod/runner-3': /exit-error/,
  'wait pod/runner-3': /exited with code 1/,
  'explain job/train': /because of pod runner-/,
  'wait job/train --for succeeded': /because of pod runner-/,
  'explain pod/runner-4': /preempted/,
};

/** The kubectl plugin in a large namespace, from its start to its exit. */
export async function direct(run: Run): Promise<Result> {
  const { kubeconfig, send, namespace } = await realCluster(run);
  const pods = await namespace('ci');
  const uidIn = (answer: Awaited<ReturnType<typeof send>>) =>
    jsonOf<{ metadata: { uid: string } }>(answer).metadata.uid;
  // The API server has no index of Events, and so reads them all for each selection.
  await times(PODS, 32, async (i) => {
    const [name, uid] = [`runner-${i}`, uidIn(await pods.create(i))];
    await send('POST', '/api/v1/namespaces/ci/events', {
      metadata: { name },
      involvedObject: { kind: 'Pod', namespace: 'ci', name, uid },
      lastTimestamp: iso(Date.now()),
      ...(i === 4
        ? { reason: 'Preempted', message: 'Preempted by pod 1234 on node node-4' }
        : { reason: 'Scheduled', message: `Successfully assigned ci/${name} to a node` }),
    });
  });
  const spec = { restartPolicy: 'Never', containers: [{ name: 'runner', image: 'runner:1' }] };
  const uid = uidIn(await send('POST', JOBS, { metadata: { name: 'train' }, spec: { template: { spec } } }));
  const ownerReferences = [{ apiVersion: 'batch/v1', kind: 'Job', name: 'train', uid, controller: true }];
  for (const i of range(3))
    await send('PATCH', `${pods.path}/runner-${i}`, {
      metadata: { labels: { 'job-name': 'train' }, ownerReferences },
    });
  await times(4, 4, (i) => pods.set(i, 'failed'));
  await pods.delete(4);
  const now = iso(Date.now());
  const failure = { type: 'FailureTarget', status: 'True', reason: 'BackoffLimitExceeded' };
  await send('PATCH', `${JOBS}/train/status`, {
    status: { startTime: now, conditions: [{ ...failure, lastTransitionTime: now }] },
  });

  async function ask(line: string, expected: RegExp): Promise<void> {
    const args = [join(ROOT, 'dist/kubectl-podvigil.js'), ...line.split(' '), '-n', 'ci'];
    const child = spawn(process.execPath, args, { env: { ...BARE_ENV, KUBECONFIG: kubeconfig } });
    const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')]);
    if (!expected.test(stdout + stderr)) throw new Error(`${line} answered: ${stdout}${stderr}`);
  }
  const medians = new Map<string, number>();
  for (const [line, expected] of Object.entries(COMMANDS)) {
    const taken: number[] = [];
    for (const _ of range(RUNS)) taken.push(await timed(() => ask(line, expected)));
    medians.set(line, median(taken));
  }
  return {
    figures: [
      {
        what: 'The kubectl plugin among 5,000 pods: its slowest answer',
        value: Math.max(...medians.values()),
        unit: 'ms',
        target: { atMost: 1000 },
        detail: [...medians].map(([line, ms]) => `${line} ${show(ms)}`).join(', '),
      },
    ],
  };
}
