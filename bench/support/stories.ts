import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Json, object } from '../../shared/lib/json.ts';
import { iso, SECOND } from '../../shared/lib/time.ts';
import { ROOT } from './borrowed.mjs';

/** Pods made from recordings of a real kubelet, so that sizes and the number of updates are real. */

export interface Identity {
  namespace: string;
  name: string;
  uid: string;
  node: string;
}

export interface Step {
  afterMs: number;
  type: string;
  resource: 'pods' | 'events';
  /** The object's JSON, for that pod. */
  text(pod: Identity): string;
}

interface RecordedEvent {
  at: string;
  type: string;
  object: Json;
}

const wholeSecond = (ms: number) => Math.floor(ms / SECOND) * SECOND;

/** `exit-0` and `exit-1` start, run for a few seconds and end; `healthy` stays ready. */
export function story(name: 'healthy' | 'exit-0' | 'exit-1', startAt = Date.now()): Step[] {
  const lines = readFileSync(join(ROOT, 'test/fixtures/cases/stories', `${name}.jsonl`), 'utf8')
    .trim()
    .split('\n')
    .map((line): RecordedEvent => JSON.parse(line));
  const first = wholeSecond(Date.parse(lines[0]?.at ?? ''));
  const uid = String(object(lines[0]?.object.metadata).uid);
  return lines.map((line) => {
    const template = JSON.stringify(line.object).replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, (time) =>
      iso(Date.parse(time) - first + wholeSecond(startAt)),
    );
    return {
      afterMs: Date.parse(line.at) - first,
      type: line.type,
      resource: line.object.kind === 'Pod' ? 'pods' : 'events',
      text: (pod) =>
        template
          .replaceAll(`"namespace":"${name}"`, `"namespace":"${pod.namespace}"`)
          .replaceAll('runner-0', pod.name)
          .replaceAll(uid, pod.uid)
          .replaceAll('worker-1', pod.node),
    };
  });
}

export function lastPodOf(steps: Step[]): Step {
  const last = steps.findLast(({ resource }) => resource === 'pods');
  if (!last) throw new Error('the recording has no pod');
  return last;
}

/** The two updates that the API server sends when a finished pod is deleted. */
export function deletionOf(steps: Step[], at: number): Step[] {
  const last = lastPodOf(steps);
  const marks = `"metadata":{"deletionTimestamp":"${iso(wholeSecond(at))}","deletionGracePeriodSeconds":0,`;
  return ['MODIFIED', 'DELETED'].map((type) => ({
    ...last,
    type,
    text: (pod) => last.text(pod).replace('"metadata":{', marks),
  }));
}

export const nodeObject = (name: string, heartbeatAt = Date.now()): Json => ({
  kind: 'Node',
  metadata: { name, uid: `uid-${name}`, resourceVersion: '1' },
  status: {
    nodeInfo: { bootID: 'boot-1' },
    conditions: [
      {
        type: 'Ready',
        status: 'True',
        lastHeartbeatTime: iso(wholeSecond(heartbeatAt)),
        lastTransitionTime: '2020-01-01T00:00:00Z',
      },
    ],
  },
});
