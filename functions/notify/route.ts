import { matchesSink } from '../../shared/domain/alerts/filter.ts';
import { ROUTED_AT_ONCE } from '../../shared/domain/alerts/fold.ts';
import { mergeThreads, threadTo } from '../../shared/domain/alerts/pod-thread.ts';
import type { PendingNotification, PodRecord } from '../../shared/domain/records/pod.ts';
import type { SinkConfig } from '../../shared/domain/settings/types.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { notePod } from '../../shared/services/pods.ts';
import { joinIncident, withdrawFromIncident } from './incidents/incidents.ts';
import { toPodSink } from './pod-events.ts';

/** Hands a pod's notifications to the sinks that want them. Every step can be repeated; the notifications go last. */
export async function routeNotifications(deps: Deps, uid: string, record: PodRecord): Promise<void> {
  let { threads } = record;
  let routed = 0;
  for (const notification of record.notifications.slice(0, ROUTED_AT_ONCE)) {
    if (notification.notBefore > deps.clock.now()) break;
    const { alerts } = deps.config;
    const orphans =
      threads?.filter(({ sink }) => alerts.every(({ name, per }) => name !== sink || per !== 'pod')) ?? [];
    const extended = await Promise.all([
      ...alerts.map((sink) =>
        sink.per === 'pod'
          ? toPodSink(deps, sink, notification, threadTo(sink.name, threads))
          : toIncidentSink(deps, sink, notification).then(() => []),
      ),
      ...orphans.map((thread) => toPodSink(deps, undefined, notification, thread)),
    ]);
    threads = extended.flat();
    routed = notification.sequence;
  }
  if (routed > 0)
    await notePod(deps, uid, (latest) => ({
      notifications: latest.notifications.filter(({ sequence }) => sequence > routed),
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
