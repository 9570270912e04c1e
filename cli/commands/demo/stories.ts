import { digest } from '../../../shared/lib/digest.ts';
import { object, string } from '../../../shared/lib/json.ts';
import { MINUTE, SECOND } from '../../../shared/lib/time.ts';
import { type Line, shift } from './player.ts';
import deleteLongPrestop from './recordings/delete-long-prestop.jsonl';
import healthy from './recordings/healthy.jsonl';
import imageInvalidName from './recordings/image-invalid-name.jsonl';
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
  training: runners('ml'),
  terraform: runners('infra', { mode: 'on', failedAfter: '12s' }),
};

export const DYING_BUILDER = 'ci/builder-4';
export const LAUNCHES = ['ml/launch-0', 'ml/train-0'];
export const REBOOTED_RUNNERS = ['infra/tf-network', 'infra/tf-database', 'infra/tf-dns'];

const parse = (text: string): Line[] =>
  text
    .trim()
    .split('\n')
    .map((line) => {
      const { at, ...rest } = JSON.parse(line);
      return { ...rest, at: Date.parse(at) };
    });

function cast(text: string, pod: string, node: string): Line[] {
  const [namespace, name] = pod.split('/');
  const was = object(parse(text).find((line) => line.object.kind === 'Pod')?.object.metadata);
  const uid = `${digest(pod)}${digest(node, pod)}`.replace(
    /^(.{8})(.{4})(.{4})(.{4})(.{12}).*/,
    '$1-$2-$3-$4-$5',
  );
  return parse(
    text
      .replaceAll(string(was.uid) ?? uid, uid)
      .replaceAll(`"namespace":"${was.namespace}"`, `"namespace":"${namespace}"`)
      .replaceAll(`${was.namespace}/runner-0`, pod)
      .replaceAll('runner-0', name ?? '')
      .replaceAll('worker-1', node),
  );
}

/** Pods that are ready from the start, so that a pick always has an answer. */
export const standingPods = (pods: string[], now: number): Line[] =>
  pods.flatMap((pod, i) => shift(cast(healthy, pod, `worker-${2 + (i % 4)}`), now - (30 + i) * MINUTE));

export function stories(now: number, speed: number): Line[] {
  const at = (seconds: number, text: string, pod: string, node: string, pace = 1) =>
    shift(cast(text, pod, node), now + (seconds * SECOND) / speed, pace * speed);
  return [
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
      at(0, nodeReboot, pod, 'worker-1', 3).filter(
        (line) =>
          i === 0 || (line.object.kind !== 'Node' && object(line.object.involvedObject).kind !== 'Node'),
      ),
    ),
  ];
}
