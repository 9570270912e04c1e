import type { Alert } from '../../shared/alerts/alert.ts';
import { isInScope, passes } from '../../shared/alerts/filter.ts';
import { post } from '../../shared/alerts/outbox.ts';
import { brakeOn, readBrakes } from '../../shared/brakes.ts';
import type { Config, SinkConfig } from '../../shared/config/types.ts';
import type { Deps } from '../../shared/deps.ts';
import { digest } from '../../shared/digest.ts';
import type { Notice } from '../../shared/store/records.ts';
import { iso } from '../../shared/time.ts';
import { amend } from '../../shared/tracking/pods.ts';
import { joinIncident, withdrawFromIncident } from './incidents.ts';

/** Hands a pod's notices to the sinks that want them. Every step can be repeated; the notices go last. */
export async function routeNotices(deps: Deps, uid: string): Promise<void> {
  const notices = (await deps.store.pods.get(uid))?.notices ?? [];
  let routed = 0;
  for (const notice of notices) {
    if (notice.notBefore > deps.clock.now()) break;
    await Promise.all(
      deps.config.alerts.map((sink) => (sink.per === 'pod' ? toPodSink : toIncidentSink)(deps, sink, notice)),
    );
    routed = notice.sequence;
  }
  if (routed > 0)
    await amend(deps, uid, (record) => ({
      ...record,
      notices: record.notices.filter(({ sequence }) => sequence > routed),
    }));
}

async function toPodSink(deps: Deps, sink: SinkConfig, notice: Notice): Promise<void> {
  const { type, verdict, replaces } = notice;
  // A corrected cause is no change of state, unless the first reading had been filtered out.
  const alreadyTold = type === 'correction' && replaces !== undefined && passes(sink, replaces);
  if (type === 'reaped' ? !isInScope(sink, verdict) : alreadyTold || !passes(sink, verdict)) return;
  const silenced = brakeOn(await readBrakes(deps, 'alerts'), verdict.pool) !== undefined;
  await post(deps, sink.name, podAlert(deps.config, sink, notice), silenced);
}

async function toIncidentSink(deps: Deps, sink: SinkConfig, notice: Notice): Promise<void> {
  if (notice.replaces && passes(sink, notice.replaces))
    await withdrawFromIncident(deps, sink, notice.replaces, notice.sequence);
  if (passes(sink, notice.verdict)) await joinIncident(deps, sink, notice);
}

function podAlert(
  { cluster, publicUrl }: Config,
  sink: SinkConfig,
  { type, at, sequence, verdict, action }: Notice,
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
