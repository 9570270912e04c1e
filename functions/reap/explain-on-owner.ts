import { ownerEventOf } from '../../shared/domain/pod/owner-event.ts';
import type { PodRecord } from '../../shared/domain/records/pod.ts';
import { isJudged, type JudgedPodRecord } from '../../shared/domain/records/pod.ts';
import { hasKubeStatus } from '../../shared/lib/errors.ts';
import { MINUTE, SECOND } from '../../shared/lib/time.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { notePod } from '../../shared/services/pods.ts';
import type { Task } from '../../shared/services/tasks.ts';

const GIVE_UP_AFTER = 10 * MINUTE;
/** A Job that loses a thousand pods must not bury its other Events, nor flood etcd. */
const MAX_PER_OWNER = 20;
const COUNTED_OVER = 10 * MINUTE;

/** Leaves the Event that a pod's record says is pending. One that cannot be left blocks nothing. */
export function ownerExplainer({ cluster, clock, log }: Deps): Task<PodRecord> {
  const forbiddenIn = new Set<string>();
  const podsByOwner = new Map<string, Set<string>>();
  let countedFrom = clock.monotonic();

  function isWithinLimit({ verdict: { uid, namespace, owner } }: JudgedPodRecord): boolean {
    if (!owner) return true;
    if (clock.monotonic() - countedFrom > COUNTED_OVER) {
      podsByOwner.clear();
      countedFrom = clock.monotonic();
    }
    const key = `${owner.kind} ${namespace}/${owner.name}`;
    const pods = podsByOwner.get(key) ?? new Set();
    if (pods.size < MAX_PER_OWNER) podsByOwner.set(key, pods.add(uid));
    return pods.has(uid);
  }

  /** False if it is worth another try. */
  async function leave(record: JudgedPodRecord, dueAt: number): Promise<boolean> {
    const { namespace, name } = record.verdict;
    try {
      await cluster.createEvent(namespace, ownerEventOf(record, record.verdict, dueAt));
    } catch (error) {
      if (hasKubeStatus(error, 403)) {
        if (!forbiddenIn.has(namespace))
          log.warn('explainOnOwner needs the right to create Events', { namespace }, error);
        forbiddenIn.add(namespace);
      } else if (!hasKubeStatus(error, 409)) {
        if (!hasKubeStatus(error, 400, 404, 422) && clock.now() < dueAt + GIVE_UP_AFTER) return false;
        log.warn("gave up on an Event on a pod's owner", { pod: `${namespace}/${name}` }, error);
      }
    }
    return true;
  }

  return async (deps, uid, record) => {
    const { cause, dueAt = 0 } = record.ownerEvent ?? {};
    if (!isJudged(record) || !cause) return undefined;
    if (isWithinLimit(record) && !(await leave(record, dueAt))) return clock.now() + 5 * SECOND;
    // A cause that was corrected in the meantime is still to be explained.
    await notePod(deps, uid, ({ ownerEvent }) =>
      ownerEvent?.cause === cause ? { ownerEvent: { cause } } : undefined,
    );
    return undefined;
  };
}
