import { keepsReplicas } from '../../shared/domain/owners/links.ts';
import { type Json, object, objects, time } from '../../shared/lib/json.ts';
import { earliest } from '../../shared/lib/time.ts';

/** Neither a status nor `kubectl describe` holds a restart policy, but what the containers did shows it. */

const startOf = ({ running, terminated }: Json) => time(object(running ?? terminated).startedAt);

/** A plain init container has ended before the next container starts. */
function isSidecar(status: Json, firstAppStart: number | undefined): boolean {
  const { terminated, waiting } = object(status.state);
  if (firstAppStart === undefined) return status.ready === true && !terminated;
  return terminated
    ? (time(object(terminated).finishedAt) ?? 0) > firstAppStart
    : object(waiting).reason !== 'PodInitializing';
}

const hasRestarted = ({ restartCount, lastState, state }: Json) =>
  Number(restartCount) > 0 ||
  object(lastState).terminated !== undefined ||
  object(object(state).waiting).reason === 'CrashLoopBackOff';

/** The kubelet's first restart comes at once, so a container that stays ended is taken to be meant to. */
export function impliedRestarts(
  status: Json,
  ownerKind = '',
): { restartPolicy: string; sidecars: Set<unknown> } {
  const apps = objects(status.containerStatuses);
  const inits = objects(status.initContainerStatuses);
  const firstAppStart = apps.reduce<number | undefined>(
    (first, { state }) => earliest(first, startOf(object(state))),
    undefined,
  );
  const sidecars = new Set(inits.filter((each) => isSidecar(each, firstAppStart)).map(({ name }) => name));
  if (keepsReplicas(ownerKind)) return { restartPolicy: 'Always', sidecars };
  if (![...apps, ...inits].some((each) => hasRestarted(each) && !sidecars.has(each.name)))
    return { restartPolicy: 'Never', sidecars };
  return { restartPolicy: ownerKind === 'Job' ? 'OnFailure' : 'Always', sidecars };
}
