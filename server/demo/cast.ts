import { digest } from '../../shared/lib/digest.ts';
import { isObject, type Json, object, string } from '../../shared/lib/json.ts';
import { DAY, iso, MINUTE } from '../../shared/lib/time.ts';
import type { RecordedEvent } from './player.ts';

/** Gives a recording new names, so that one can be played several times. */

const parse = (text: string): RecordedEvent[] =>
  text
    .trim()
    .split('\n')
    .map((line) => {
      const { at, ...rest } = JSON.parse(line);
      return { ...rest, at: Date.parse(at) };
    });

/** `subject` is the new `NAMESPACE/NAME` of the recording's Job, or else of its pod. */
export function cast(text: string, subject: string, node: string): RecordedEvent[] {
  const [namespace, name = ''] = subject.split('/');
  const first = parse(text).find(({ object: { kind } }) => kind === 'Job' || kind === 'Pod');
  const was = object(first?.object.metadata);
  const uid = `${digest(subject)}${digest(node, subject)}`.replace(
    /^(.{8})(.{4})(.{4})(.{4})(.{12}).*/,
    '$1-$2-$3-$4-$5',
  );
  return parse(
    text
      .replaceAll(string(was.uid) ?? uid, uid)
      .replaceAll(`"namespace":"${was.namespace}"`, `"namespace":"${namespace}"`)
      .replaceAll(`${was.namespace}/${was.name}`, subject)
      .replaceAll(string(was.name) ?? name, name)
      .replaceAll('worker-1', node),
  );
}

export interface CastJob {
  run: string;
  team: string;
  project: string;
  gpus: number;
}

const withPods = (lines: RecordedEvent[], change: (pod: Json) => Json) =>
  lines.map((line) => (line.object.kind === 'Pod' ? { ...line, object: change(line.object) } : line));

/** Adds to its pods' labels and annotations. */
export const withMetadata = (lines: RecordedEvent[], labels: Json, annotations: Json = {}): RecordedEvent[] =>
  withPods(lines, (pod) => {
    const was = object(pod.metadata);
    const more = {
      labels: { ...object(was.labels), ...labels },
      annotations: { ...object(was.annotations), ...annotations },
    };
    return { ...pod, metadata: { ...was, ...more } };
  });

/** Labels its pods with whose work they do, and has them ask for GPUs. */
export const withWork = (lines: RecordedEvent[], { gpus, ...labels }: CastJob): RecordedEvent[] =>
  withPods(withMetadata(lines, labels), (pod) => {
    const spec = object(pod.spec);
    const requests = { cpu: `${4 * gpus}`, 'nvidia.com/gpu': `${gpus}` };
    const containers = [spec.containers]
      .flat()
      .filter(isObject)
      .map((container) => ({ ...container, resources: { ...object(container.resources), requests } }));
    return { ...pod, spec: { ...spec, containers } };
  });

export const isAboutNode = ({ object: raw }: RecordedEvent): boolean =>
  raw.kind === 'Node' || object(raw.involvedObject).kind === 'Node';

interface Trouble {
  /** A condition that node-problem-detector has set. */
  problem?: string;
  cordoned?: boolean;
}

/** A node that has long been Ready, for pods whose recordings do not bring their own. */
export function nodeLine(name: string, now: number, { problem, cordoned }: Trouble = {}): RecordedEvent {
  const upSince = iso(now - 30 * DAY);
  const conditions = [
    { type: 'Ready', status: 'True', lastTransitionTime: upSince },
    ...(problem ? [{ type: problem, status: 'True', lastTransitionTime: iso(now - 10 * MINUTE) }] : []),
  ];
  return {
    at: now - 30 * DAY,
    type: cordoned ? 'MODIFIED' : 'ADDED',
    object: {
      kind: 'Node',
      metadata: { name, uid: digest(name), creationTimestamp: upSince },
      spec: { unschedulable: cordoned },
      status: { conditions },
    },
  };
}
