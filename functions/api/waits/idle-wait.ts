import type { PodWait } from '../../../shared/contract.ts';
import { BUSY_LABEL } from '../../../shared/domain/facts/marks.ts';
import { CLIENTS_RETURN_WITHIN } from '../../../shared/domain/leases/entries.ts';
import type { PodName } from '../../../shared/domain/snapshots/types.ts';
import { leasesOn } from '../../../shared/services/leases.ts';
import { toToken } from '../http/inputs.ts';
import { lookUpName } from '../pods/lookup.ts';
import { resolvePod } from '../pods/resolve.ts';
import type { Api } from '../pools/caches.ts';
import type { Listen, Look, Waiting } from '../waiting/wait.ts';
import type { WaitRequest } from './pod-wait.ts';

/** Waits until no lease holds a pod. A pod that podvigil does not know has none, so a preStop hook never hangs on it. */
export async function waitUntilIdle(
  api: Api,
  ref: PodName,
  request: WaitRequest & { uid?: string },
  waiting: Waiting,
): Promise<PodWait> {
  const { store, clock } = api;
  const lookup = await lookUpName(api, ref, request.uid);
  const resolved = resolvePod(lookup, request.uid);
  const resume = toToken({ at: clock.now(), passedOver: [] });
  if (!('record' in resolved) || resolved.status === 'replaced') return { outcome: 'met', pod: null, resume };
  const { uid } = resolved.record.facts;

  const look = async (api: Api, listen: Listen): Promise<Look<PodWait>> => {
    listen(store.slots.channel(uid));
    listen(store.pods.channel(uid));
    const [leases, pod = resolved.record.verdict] = await Promise.all([
      leasesOn(api, uid),
      store.pods.get(uid).then((record) => record?.verdict),
    ]);
    // Its leases are broken then, whether or not their holders have heard.
    const isIdle = leases === 0 || pod.stopped || pod.state === 'gone';
    // With the data lost, the holders of a busy pod have yet to come back for their leases.
    const settlesIn = BUSY_LABEL in pod.labels ? api.upSince() + CLIENTS_RETURN_WITHIN - clock.now() : 0;
    const done = isIdle && settlesIn <= 0;
    return {
      done,
      value: { outcome: done ? 'met' : 'timeout', pod, resume },
      againInMs: settlesIn > 0 ? settlesIn : undefined,
    };
  };
  return waiting.until(api, { timeoutMs: request.timeout, look });
}
