import { extendThread, messagesFor, type PodMessage } from '../../shared/domain/alerts/pod-thread.ts';
import { brakeOn } from '../../shared/domain/pauses.ts';
import { type Alert, adjacentMessageId, isResolve, messageId } from '../../shared/domain/records/message.ts';
import type { PendingNotification, PodThread } from '../../shared/domain/records/pod.ts';
import type { Config, SinkConfig } from '../../shared/domain/settings/types.ts';
import { digest } from '../../shared/lib/digest.ts';
import { iso } from '../../shared/lib/time.ts';
import { storeAlert } from '../../shared/services/deliveries.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { readBrakes } from '../../shared/services/pauses.ts';

/** Stores a notification's messages as the next of the pod's thread. They are numbered, and delivered in that order. */
export async function toPodSink(
  deps: Deps,
  sink: SinkConfig | undefined,
  notification: PendingNotification,
  from: PodThread,
): Promise<PodThread> {
  let thread = from;
  for (const message of messagesFor(sink, notification, from)) {
    const alert = podAlert(deps.config, notification, thread, message);
    const stored = await storeAlert(deps, from.sink, alert, await isSilenced(deps, alert, thread));
    // The number is another notification's if the config changed, or a reading was replaced, while it was being routed.
    const madeFrom = stored.alert.thread.notification ?? 0;
    if (madeFrom > notification.sequence) break;
    thread = extendThread(thread, stored);
    if (madeFrom < notification.sequence) return toPodSink(deps, sink, notification, thread);
  }
  return thread;
}

/** A resolve goes out if a trigger did, be it in a silence. */
async function isSilenced(deps: Deps, alert: Alert, { open }: PodThread): Promise<boolean> {
  if (!isResolve(alert)) return brakeOn(await readBrakes(deps, 'alerts'), alert.pool) !== undefined;
  if (open?.sent) return false;
  // An operator may have sent the silenced trigger since.
  const triggerId = adjacentMessageId(alert, -1);
  const trigger = triggerId ? await deps.store.deliveries.get(triggerId) : undefined;
  return !trigger || trigger.status === 'silenced';
}

function podAlert(
  { cluster, publicUrl }: Config,
  { type, at, sequence: notification, verdict, action, folded }: PendingNotification,
  { sink, messages, lastSent }: PodThread,
  { role, pool, notBefore }: PodMessage,
): Alert {
  const { uid, namespace, name, state, cause, summary, hint } = verdict;
  const id = `evt_${digest(cluster, sink, uid)}`;
  return {
    id: messageId(id, messages + 1),
    type:
      type === 'rerun' ? 'dev.podvigil.job.rerun' : `dev.podvigil.pod.${type === 'reaped' ? type : state}`,
    time: iso(at),
    cluster,
    pool,
    thread: { id, sequence: messages + 1, follows: lastSent, notification, role, notBefore },
    folded,
    cause,
    summary,
    action,
    hint,
    count: 1,
    pods: [verdict],
    link: publicUrl && `${publicUrl}/#/pods/${namespace}/${name}?uid=${uid}`,
  };
}
