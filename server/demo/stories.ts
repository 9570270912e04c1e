import { BUSY } from '../../shared/domain/facts/budgets.ts';
import { HOUR, MINUTE, SECOND } from '../../shared/lib/time.ts';
import { type CastJob, cast, isAboutNode, nodeLine, withWork } from './cast.ts';
import { type RecordedEvent, shift } from './player.ts';
import deleteLongPrestop from './recordings/delete-long-prestop.jsonl';
import evicted from './recordings/evicted-node-memory-pressure.jsonl';
import exitOne from './recordings/exit-1.jsonl';
import healthy from './recordings/healthy.jsonl';
import imageInvalidName from './recordings/image-invalid-name.jsonl';
import gangFailure from './recordings/job-gang-member-failed.jsonl';
import kueueTimeout from './recordings/kueue-pods-ready-timeout.jsonl';
import nodeReboot from './recordings/node-reboot.jsonl';
import oomKilled from './recordings/oom-killed.jsonl';
import noBash from './recordings/start-error-no-bash.jsonl';

/** The built-in demo: recordings from a real cluster, each cast under a new name. */

const runners = (namespace: string, reap = {}) => ({
  namespace,
  selector: 'app=runner',
  container: 'runner',
  reap,
});

export const STORY_POOLS = {
  default: { ...runners('ci', { failedAfter: '0' }), port: 1234 },
  training: {
    ...runners('ml'),
    team: '{labels.team}',
    job: {
      name: '{labels.run}',
      project: '{labels.project}',
      url: 'https://ci.example.com/runs/{labels.run}',
    },
  },
  gitlab: { namespace: 'gitlab', preset: 'gitlab', container: 'runner' },
  terraform: runners('infra', { mode: 'on', failedAfter: '12s' }),
  release: { ...runners('release'), maxLeasesPerPod: 1, holdDrains: '24h' },
};

const WORKERS = ['worker-2', 'worker-3', 'worker-4', 'worker-5'];
export const DYING_BUILDER = 'ci/builder-4';
export const LEASED_POOL = 'release';
export const DRAINED_NODE = 'worker-6';
const SUSPECT_NODE = 'worker-7';
export const LAUNCHES = ['ml/launch-0', 'ml/train-0'];
export const BROKEN_GPU = 'ml/pretrain-42';
export const REBOOTED_RUNNERS = ['infra/tf-network', 'infra/tf-database', 'infra/tf-dns'];

/** Kubernetes says only that it exited with 1. */
export const BROKEN_GPU_LOG = `${Array.from({ length: 30 }, (_, i) => `step ${9100 + 10 * i} loss ${(2.41 - i / 500).toFixed(3)}`).join('\n')}
Traceback (most recent call last):
  File "/app/train.py", line 212, in <module>
    loss.backward()
RuntimeError: CUDA error: uncorrectable ECC error encountered
For debugging consider passing CUDA_LAUNCH_BLOCKING=1
`;

/** What `holdDrains` needs, to hold a drain. */
const BUDGET = {
  kind: 'PodDisruptionBudget',
  metadata: { namespace: 'release', name: 'busy' },
  spec: { maxUnavailable: 0, selector: { matchLabels: BUSY } },
};

/** Pods that are ready from the start, so that a pick always has an answer. */
export const standingPods = (pods: string[], now: number, nodes = WORKERS): RecordedEvent[] =>
  pods.flatMap((pod, i) => shift(cast(healthy, pod, nodes[i % nodes.length] ?? ''), now - (30 + i) * MINUTE));

/** Long runs that died and were cleared away, for the report. Each is a short recording, played slowly. */
const LOST_RUNS: (CastJob & { recording: string; hours: number; endedHoursAgo: number })[] = [
  {
    recording: evicted,
    run: 'pretrain-41',
    team: 'language',
    project: 'llm',
    gpus: 8,
    hours: 19,
    endedHoursAgo: 3,
  },
  {
    recording: oomKilled,
    run: 'finetune-7',
    team: 'language',
    project: 'chat',
    gpus: 4,
    hours: 6,
    endedHoursAgo: 9,
  },
  {
    recording: oomKilled,
    run: 'segment-12',
    team: 'vision',
    project: 'maps',
    gpus: 2,
    hours: 11,
    endedHoursAgo: 30,
  },
  {
    recording: evicted,
    run: 'segment-13',
    team: 'vision',
    project: 'maps',
    gpus: 2,
    hours: 4,
    endedHoursAgo: 20,
  },
  {
    recording: evicted,
    run: 'transcribe-3',
    team: 'speech',
    project: 'captions',
    gpus: 1,
    hours: 7,
    endedHoursAgo: 52,
  },
];

const lostRuns = (now: number): RecordedEvent[] =>
  LOST_RUNS.flatMap(({ recording, hours, endedHoursAgo, ...work }, i) => {
    const recorded = cast(recording, `ml/${work.run}`, `worker-${2 + (i % 4)}`).filter(
      (line) => !isAboutNode(line),
    );
    const span = (recorded.at(-1)?.at ?? 0) - (recorded[0]?.at ?? 0);
    const lines = shift(
      withWork(recorded, work),
      now - (endedHoursAgo + hours) * HOUR,
      span / (hours * HOUR),
    );
    return [...lines, ...lines.slice(-1).map((last) => ({ ...last, type: 'DELETED', at: now + SECOND }))];
  });

export function stories(now: number, speed: number): RecordedEvent[] {
  const at = (seconds: number, text: string, pod: string, node: string, pace = 1) =>
    shift(cast(text, pod, node), now + (seconds * SECOND) / speed, pace * speed);
  return [
    ...[...WORKERS, DRAINED_NODE].map((node) => nodeLine(node, now)),
    nodeLine(SUSPECT_NODE, now, { problem: 'KernelDeadlock' }),
    ...lostRuns(now),
    ...standingPods(['release/signer-0', 'release/signer-1'], now, ['worker-5', DRAINED_NODE]),
    { at: 0, type: 'ADDED', object: BUDGET },
    ...withWork(at(0, exitOne, BROKEN_GPU, 'worker-5'), {
      run: 'pretrain-42',
      team: 'language',
      project: 'llm',
      gpus: 8,
    }),
    ...withWork(at(1, gangFailure, 'ml/sweep', 'worker-5'), {
      run: 'sweep',
      team: 'vision',
      project: 'maps',
      gpus: 4,
    }),
    ...standingPods(
      [
        'ci/builder-0',
        'ci/builder-1',
        'ci/builder-2',
        'ci/builder-3',
        'ml/notebook-0',
        'ml/notebook-1',
        'infra/tf-iam',
        'infra/tf-storage',
      ],
      now,
    ),
    ...at(-1, deleteLongPrestop, DYING_BUILDER, 'worker-2'),
    ...at(-20 * 60, oomKilled, 'ci/builder-5', 'worker-3'),
    ...at(-40, imageInvalidName, 'ml/eval-0', 'worker-4'),
    ...at(2, noBash, 'ml/launch-0', 'worker-3'),
    ...at(1, kueueTimeout, 'ml/train-0', 'worker-4', 1.5),
    // They share a node, so only the first brings the node's own lines.
    ...REBOOTED_RUNNERS.flatMap((pod, i) =>
      at(0, nodeReboot, pod, 'worker-1', 3).filter((line) => i === 0 || !isAboutNode(line)),
    ),
  ];
}
