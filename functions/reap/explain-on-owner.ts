import { ownerEventOf } from '../../shared/domain/pod/owner-event.ts';
import { isJudged, type JudgedPodRecord } from '../../shared/domain/records/pod.ts';
import { hasKubeStatus } from '../../shared/lib/errors.ts';
import { MINUTE } from '../../shared/lib/time.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { updatePod } from '../../shared/services/pods.ts';

const GIVE_UP_AFTER = 10 * MINUTE;
/** A Job that loses a thousand pods must not bury its other Events, nor flood etcd. */
const MAX_PER_OWNER = 20;
const COUNTED_OVER = 10 * MINUTE;

/** Leaves the Event that a pod's record says is owed. One that cannot be left blocks nothing. */
export function ownerExplainer(deps: Deps): (uid: string) => Promise<void> {
  const { store, cluster, clock, log } = deps;
  const forbiddenIn = new Set<string>();
  const podsByOwner = new Map<string, Set<string>>();
  let countedFrom = clock.monotonic();

  function isWithinLimit({ verdict: { uid, namespace, owner } }: JudgedPodRecord): boolean {
    if (clock.monotonic() - countedFrom > COUNTED_OVER) {
      podsByOwner.clear();
      countedFrom = clock.monotonic();
    }
    const key = `${owner?.kind} ${namespace}/${owner?.name}`;
    const pods = podsByOwner.get(key) ?? new Set();
    if (pods.size < MAX_PER_OWNER) podsByOwner.set(key, pods.add(uid));
    return pods.has(uid);
  }

  /** False if it is worth another try. */
  async function leave(record: JudgedPodRecord, owedFrom: number): Promise<boolean> {
    const { namespace, name } = record.verdict;
    try {
      await cluster.createEvent(namespace, ownerEventOf(record, record.verdict, owedFrom));
    } catch (error) {
      if (hasKubeStatus(error, 403)) {
        if (!forbiddenIn.has(namespace))
          log.warn('explainOnOwner needs the right to create Events', { namespace }, error);
        forbiddenIn.add(namespace);
      } else if (!hasKubeStatus(error, 409)) {
        if (!hasKubeStatus(error, 400, 404, 422) && clock.now() < owedFrom + GIVE_UP_AFTER) return false;
        log.warn("gave up on an Event on a pod's owner", { pod: `${namespace}/${name}` }, error);
      }
    }
    return true;
  }

  return async (uid) => {
    if (!deps.config.pools.some(({ explainOnOwner }) => explainOnOwner)) return;
    const record = await store.pods.get(uid);
    const { cause, owedFrom = Infinity } = record?.ownerEvent ?? {};
    if (!isJudged(record) || !cause || owedFrom > clock.now()) return;
    if (isWithinLimit(record) && !(await leave(record, owedFrom))) return;
    // A cause that was corrected in the meantime is still owed.
    await updatePod(deps, uid, (latest) =>
      latest.ownerEvent?.cause === cause ? { ...latest, ownerEvent: { cause } } : latest,
    );
  };
}
