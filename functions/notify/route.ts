import type { Alert } from '../../shared/domain/alerts/alert.ts';
import { isInScope, matchesSink } from '../../shared/domain/alerts/filter.ts';
import { brakeOn } from '../../shared/domain/pauses.ts';
import type { PendingNotification } from '../../shared/domain/records/pod.ts';
import type { Config, SinkConfig } from '../../shared/domain/settings/types.ts';
import { digest } from '../../shared/lib/digest.ts';
import { iso } from '../../shared/lib/time.ts';
import { storeAlert } from '../../shared/services/deliveries.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { readBrakes } from '../../shared/services/pauses.ts';
import { updatePod } from '../../shared/services/pods.ts';
import { joinIncident, withdrawFromIncident } from './incidents/incidents.ts';

/** Hands a pod's notices to the sinks that want them. Every step can be repeated; the notices go last. */
export async function routeNotifications(deps: Deps, uid: string): Promise<void> {
  const notices = (await deps.store.pods.get(uid))?.notices ?? [];
  let routed = 0;
  for (const notification of notices) {
    if (notification.notBefore > deps.clock.now()) break;
    await Promise.all(
      deps.config.alerts.map((sink) =>
        (sink.per === 'pod' ? toPodSink : toIncidentSink)(deps, sink, notification),
      ),
    );
    routed = notification.sequence;
  }
  if (routed > 0)
    await updatePod(deps, uid, (record) => ({
      ...record,
      notices: record.notices.filter(({ sequence }) => sequence > routed),
    }));
}

async function toPodSink(deps: Deps, sink: SinkConfig, notification: PendingNotification): Promise<void> {
  const { type, verdict, replaces } = notification;
  // A corrected cause is no change of state, unless the first reading had been filtered out.
  const alreadyTold = type === 'correction' && replaces !== undefined && matchesSink(sink, replaces);
  if (type === 'reaped' ? !isInScope(sink, verdict) : alreadyTold || !matchesSink(sink, verdict)) return;
  const silenced = brakeOn(await readBrakes(deps, 'alerts'), verdict.pool) !== undefined;
  await storeAlert(deps, sink.name, podAlert(deps.config, sink, notification), silenced);
}

async function toIncidentSink(
  deps: Deps,
  sink: SinkConfig,
  notification: PendingNotification,
): Promise<void> {
  if (notification.replaces && matchesSink(sink, notification.replaces))
    await withdrawFromIncident(deps, sink, notification.replaces, notification.sequence);
  if (matchesSink(sink, notification.verdict)) await joinIncident(deps, sink, notification);
}

function podAlert(
  { cluster, publicUrl }: Config,
  sink: SinkConfig,
  { type, at, sequence, verdict, action }: PendingNotification,
): Alert {
  const { uid, namespace, name, pool, state, cause, summary, hint } = verdict;
  return {
    id: `evt_${digest(cluster, sink.name, uid, sequence)}`,
    type: `dev.podvigil.pod.${type === 'reaped' ? type : state}`,
    time: iso(at),
    cluster,
    pool,
    cause,
    summary,
    action,
    hint,
    count: 1,
    pods: [verdict],
    link: publicUrl && `${publicUrl}/#/pods/${namespace}/${name}?uid=${uid}`,
  };
}
