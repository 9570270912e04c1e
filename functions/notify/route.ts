import { matchesSink } from '../../shared/domain/alerts/filter.ts';
import { ROUTED_AT_ONCE } from '../../shared/domain/alerts/fold.ts';
import { mergeThreads, threadTo } from '../../shared/domain/alerts/pod-thread.ts';
import type { PendingNotification } from '../../shared/domain/records/pod.ts';
import type { SinkConfig } from '../../shared/domain/settings/types.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { updatePod } from '../../shared/services/pods.ts';
import { joinIncident, withdrawFromIncident } from './incidents/incidents.ts';
import { toPodSink } from './pod-events.ts';

/** Hands a pod's notices to the sinks that want them. Every step can be repeated; the notices go last. */
export async function routeNotifications(deps: Deps, uid: string): Promise<void> {
  const record = await deps.store.pods.get(uid);
  let threads = record?.threads;
  let routed = 0;
  for (const notification of record?.notices.slice(0, ROUTED_AT_ONCE) ?? []) {
    if (notification.notBefore > deps.clock.now()) break;
    const extended = await Promise.all(
      deps.config.alerts.map((sink) =>
        sink.per === 'pod'
          ? toPodSink(deps, sink, notification, threadTo(sink, threads))
          : toIncidentSink(deps, sink, notification).then(() => []),
      ),
    );
    threads = extended.flat();
    routed = notification.sequence;
  }
  if (routed > 0)
    await updatePod(deps, uid, (latest) => ({
      ...latest,
      notices: latest.notices.filter(({ sequence }) => sequence > routed),
      threads: mergeThreads(latest.threads, threads ?? []),
    }));
}

async function toIncidentSink(
  deps: Deps,
  sink: SinkConfig,
  notification: PendingNotification,
): Promise<void> {
  if (notification.onlyResolves) return;
  if (notification.replaces && matchesSink(sink, notification.replaces))
    await withdrawFromIncident(deps, sink, notification.replaces, notification.sequence);
  if (matchesSink(sink, notification.verdict)) await joinIncident(deps, sink, notification);
}
