import type { Verdict } from '../../shared/contract.ts';
import type { Json } from '../../shared/lib/json.ts';
import { iso } from '../../shared/lib/time.ts';
import { checkHeap } from '../limits.ts';
import { type DatedEvent, dateEvents } from './date-events.ts';
import { glimpsedPod } from './glimpsed-pod.ts';
import type { EventRow } from './parse-events.ts';
import type { Named, PodRow } from './parse-lines.ts';

interface Glimpse extends Named {
  kind: string;
  name: string;
  row?: PodRow;
  events: EventRow[];
  /** The input has the pod itself. */
  isShown?: true;
}

const KINDS = [
  'Pod',
  'Node',
  'Event',
  'Job',
  'CronJob',
  'JobSet',
  'ReplicaSet',
  'StatefulSet',
  'DaemonSet',
  'PodGroup',
  'PersistentVolumeClaim',
  'Workload',
];

/** `kubectl get events` prints a kind in small letters. */
export const kindNamed = (text: string): string | undefined =>
  KINDS.find((kind) => kind.toLowerCase() === text.toLowerCase());

/** Keeps the search for a namespace short when very many have a pod of one name. */
const MAX_NAMESAKES = 1000;

export function eventOf(event: DatedEvent, index: number, subject: Json): Json {
  const { type, reason, message, count, component, host, fieldPath, id } = event;
  return {
    kind: 'Event',
    metadata: { name: id ?? `${subject.name}.${index}` },
    involvedObject: { fieldPath, ...subject },
    type,
    reason,
    message,
    count,
    source: { component, host },
    firstTimestamp: iso(event.firstAt),
    lastTimestamp: iso(event.at),
  };
}

/** Rows and Events wait for the end of the input, which may hold more of the same pod. */
export class Glimpses {
  readonly #byName = new Map<string, Glimpse[]>();
  #count = 0;

  get isEmpty(): boolean {
    return this.#count === 0;
  }

  /** The pod that a nameless excerpt is about, if the input has named just one. */
  onlyPod(): Glimpse | undefined {
    const [only, other] = this.#byName.size === 1 ? [...this.#byName.values()].flat() : [];
    return only?.kind === 'Pod' && !other ? only : undefined;
  }

  noteShown(ref: Named): void {
    this.#of('Pod', ref).isShown = true;
  }

  addRow(row: PodRow, line: number): void {
    checkHeap(++this.#count, 'item', line);
    const glimpse = this.#of('Pod', row);
    const { status = '', age, disruption } = glimpse.row ?? {};
    // In a watch, a delete hides how the pod had ended, and the exit that it causes hides the delete.
    const isSamePod = (row.age?.ms ?? Infinity) >= (age?.ms ?? 0);
    const hadEnded = row.status === 'Terminating' && /Error$|OOMKilled|Evicted|Completed/.test(status);
    if (row.disruption || !(disruption || (isSamePod && (status === 'Terminating' || hadEnded))))
      glimpse.row = row;
  }

  addEvents(kind: string, ref: Named, events: EventRow[], line: number): void {
    this.#count += events.length;
    checkHeap(this.#count, 'item', line);
    const glimpse = this.#of(kind, ref);
    for (const event of events) {
      glimpse.events.push(event);
      glimpse.namespace ??= /^Successfully assigned ([\w-]+)\//.exec(event.message)?.[1];
    }
  }

  /** `onUnclear` hears of each pod whose Events do not show how it stands. */
  *objects(now: number, onUnclear: () => void): Generator<Json> {
    const all = [...this.#byName.values()].flat();
    // A table without the column is of one namespace.
    const usual = all.find(({ namespace }) => namespace)?.namespace ?? 'default';
    for (const { kind, name, namespace = usual, row, events, isShown } of all) {
      const dated = dateEvents({ containers: [], events }, now);
      const found = dated.map((event, index) => eventOf(event, index, { kind, namespace, name }));
      const needsPod = kind === 'Pod' && !isShown;
      const pod = needsPod && glimpsedPod({ namespace, name }, row, found, now);
      if (pod) yield pod;
      if (pod || !needsPod) yield* found;
      else onUnclear();
    }
  }

  #of(kind: string, { namespace, name = '' }: Named): Glimpse {
    const key = `${kind}/${name}`;
    const namesakes = this.#byName.get(key) ?? [];
    this.#byName.set(key, namesakes);
    const known = namesakes
      .slice(-MAX_NAMESAKES)
      .find((each) => !namespace || (each.namespace ?? namespace) === namespace);
    const glimpse = known ?? { kind, name, events: [] };
    if (!known) namesakes.push(glimpse);
    glimpse.namespace ??= namespace;
    return glimpse;
  }
}

/** Takes back what only the built pod says, and tells what to fetch. */
export function asGlimpsed(verdict: Verdict): Verdict {
  const { namespace, name, state, cause, hint } = verdict;
  if (state === 'ready' || state === 'succeeded') return verdict;
  const isDelete = cause?.kind === 'deleted';
  const advice = isDelete
    ? 'If it stays, a finalizer or its node is holding it.'
    : hint?.replace(/ -c unnamed/, '');
  const next = `The text shows little. While the pod exists, explain this: kubectl -n ${namespace} get pod ${name} -o yaml`;
  return {
    ...verdict,
    deadline: null,
    // A drain or a preemption looks the same, and so does the clearing away of finished work.
    ...(isDelete && {
      summary: 'Being deleted. The text does not show why, or since when.',
      work: 'unknown',
      retryable: false,
    }),
    hint: advice ? `${advice.replace(/\.?$/, '.')} ${next}` : next,
  };
}
