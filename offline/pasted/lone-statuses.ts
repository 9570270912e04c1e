import { type Json, object, objects, string, time } from '../../shared/lib/json.ts';
import { earliest, isoOrNull } from '../../shared/lib/time.ts';
import { impliedRestarts } from './implied-restarts.ts';

const isPodStatus = ({ phase, containerStatuses, initContainerStatuses, conditions }: Json) =>
  /^(Pending|Running|Succeeded|Failed|Unknown)$/.test(string(phase) ?? '') ||
  objects(containerStatuses ?? initContainerStatuses).length > 0 ||
  objects(conditions).some(({ type }) => type === 'PodScheduled' || type === 'ContainersReady');

const isState = ({ terminated, waiting }: Json) =>
  (object(terminated).exitCode ?? object(terminated).reason ?? object(waiting).reason) !== undefined;

/** One container's status, or only its state, as a pod's. */
function statusAround(value: Json): Json | undefined {
  const state =
    value.exitCode !== undefined && value.finishedAt !== undefined ? { terminated: value } : value;
  const container = isState(state) ? { state } : value;
  if (![container.state, container.lastState].some((each) => isState(object(each)))) return undefined;
  return {
    conditions: container.ready === true ? [{ type: 'Ready', status: 'True' }] : [],
    phase: object(container.state).waiting && !object(container.lastState).terminated ? 'Pending' : 'Running',
    containerStatuses: [{ name: 'unnamed', ...container }],
  };
}

/** The pod status that a value is, or holds, with nothing to say whose it is. */
const loneStatusIn = (value: Json): Json | undefined =>
  value.kind === undefined && value.metadata === undefined
    ? ([object(value.status), value].find(isPodStatus) ?? statusAround(value))
    : undefined;

function isStatusOf(manifest: Json, status: Json): boolean {
  const names = new Set(objects(object(manifest.spec).containers).map(({ name }) => name));
  return objects(status.containerStatuses).every(({ name }) => names.has(name));
}

function podWithStatus(status: Json, name: string, spec: unknown): Json {
  const { restartPolicy, sidecars } = impliedRestarts(status);
  const createdAt = objects(status.conditions).reduce(
    (first, { lastTransitionTime }) => earliest(first, time(lastTransitionTime)),
    time(status.startTime),
  );
  const initContainers = objects(status.initContainerStatuses).map(({ name, image }) => ({
    name,
    image,
    restartPolicy: sidecars.has(name) ? 'Always' : undefined,
  }));
  return {
    kind: 'Pod',
    metadata: { name, creationTimestamp: isoOrNull(createdAt) },
    spec: { restartPolicy, initContainers, ...object(spec) },
    status,
  };
}

/** Makes a pod of each status that stands alone. */
export class LoneStatuses {
  /** People paste a manifest, and then its status apart from it. */
  #manifest: Json | undefined;
  readonly #newName: () => string;

  constructor(newName: () => string) {
    this.#newName = newName;
  }

  /** Any other value is returned as it is. */
  complete(value: Json): Json {
    const manifest = this.#manifest;
    this.#manifest = value.kind === 'Pod' && !value.status ? value : undefined;
    const status = loneStatusIn(value);
    if (!status) return value;
    return manifest && isStatusOf(manifest, status)
      ? { ...manifest, status }
      : podWithStatus(status, this.#newName(), value.spec);
  }
}
