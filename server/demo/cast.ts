import { digest } from '../../shared/lib/digest.ts';
import { isObject, object, string } from '../../shared/lib/json.ts';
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

/** Labels its pods with whose work they do, and has them ask for GPUs. */
export const withWork = (lines: RecordedEvent[], { gpus, ...labels }: CastJob): RecordedEvent[] =>
  lines.map((line) => {
    if (line.object.kind !== 'Pod') return line;
    const [metadata, spec] = [object(line.object.metadata), object(line.object.spec)];
    const requests = { cpu: `${4 * gpus}`, 'nvidia.com/gpu': `${gpus}` };
    const containers = [spec.containers]
      .flat()
      .filter(isObject)
      .map((container) => ({ ...container, resources: { ...object(container.resources), requests } }));
    return {
      ...line,
      object: {
        ...line.object,
        metadata: { ...metadata, labels: { ...object(metadata.labels), ...labels } },
        spec: { ...spec, containers },
      },
    };
  });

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
