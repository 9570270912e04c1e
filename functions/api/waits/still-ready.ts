import type { PodRef } from '../../../shared/domain/facts/types.ts';
import { isStale, statusOf } from '../../../shared/domain/freshness.ts';
import { chunks } from '../../../shared/lib/concurrency.ts';
import { tryReadPodLive } from '../../../shared/services/live-read.ts';
import type { Api } from '../http/route.ts';
import { catchUp } from '../pods/lookup.ts';

/** Whether a pod that the table calls ready may be reported so. A stale table needs the cluster's own word. */
export async function isStillReady(api: Api, pod: PodRef): Promise<boolean> {
  if (!isStale(statusOf(await api.status.read(), pod), api.clock.now(), api.config.staleAfter)) return true;
  const live = await tryReadPodLive(api, pod);
  if (live.status !== 'found' || live.snapshot.ref.uid !== pod.uid) return false;
  return (await catchUp(api, live.snapshot))?.verdict?.state === 'ready';
}

/** Stops asking as soon as the answer is clear. */
export async function areStillReady(api: Api, pods: PodRef[], count: number): Promise<boolean> {
  let possible = pods.length;
  for (const batch of chunks(pods, 32)) {
    const answers = await Promise.all(batch.map((pod) => isStillReady(api, pod)));
    possible -= answers.filter((ready) => !ready).length;
    if (possible < count) return false;
  }
  return true;
}
