import type { Deps } from '../../shared/deps.ts';
import { hasKubeStatus } from '../../shared/errors.ts';
import type { PodRef } from '../../shared/facts/types.ts';
import type { ReapProgress } from '../../shared/store/records.ts';
import { truncate } from '../../shared/text.ts';
import { iso } from '../../shared/time.ts';
import { writeHistory } from '../../shared/tracking/history.ts';
import { noticeReap } from '../../shared/tracking/notices.ts';
import { amend } from '../../shared/tracking/pods.ts';
import { extendTimeline } from '../../shared/tracking/settle.ts';

type Intent = NonNullable<ReapProgress['intent']>;

/** Leaves a history entry, a Kubernetes Event and a notice. Each has a fixed identity, so a repeat adds none. */
export async function recordReap(deps: Deps, pod: PodRef, intent: Intent): Promise<undefined> {
  const { at, reason, verdict } = intent;
  await Promise.all([writeHistory(deps, 'reaped', verdict, at), leaveEvent(deps, pod, intent)]);

  let first = false;
  await amend(deps, pod.uid, (record) => {
    const next = {
      ...record,
      reap: { ...record.reap, intent: undefined, delayed: undefined, done: { at, reason } },
    };
    first = record.reap.done === undefined;
    if (!first) return next;
    const { state, cause } = record.verdict ?? verdict;
    const timeline = extendTimeline(record.timeline, {
      at: iso(at),
      state,
      cause,
      summary: 'Reaped by podvigil.',
    });
    return noticeReap({ ...next, timeline }, verdict, deps.config, deps.clock.now());
  });
  if (first) {
    deps.metrics.count('reaps_total', { pool: verdict.pool ?? '', outcome: 'reaped' });
    deps.log.info('reaped', {
      pool: verdict.pool,
      pod: `${pod.namespace}/${pod.name}`,
      uid: pod.uid,
      reason,
    });
  }
}

async function leaveEvent(
  { cluster, log }: Deps,
  { uid, namespace, name }: PodRef,
  { at, reason, verdict }: Intent,
): Promise<void> {
  const event = {
    metadata: { name: `podvigil-reaped.${uid}` },
    involvedObject: { apiVersion: 'v1', kind: 'Pod', namespace, name, uid },
    type: 'Normal',
    reason: 'Reaped',
    message: truncate(`Deleted by podvigil. ${reason} ${verdict.summary}`, 1000),
    source: { component: 'podvigil' },
    reportingComponent: 'podvigil',
    firstTimestamp: iso(at),
    lastTimestamp: iso(at),
    count: 1,
  };
  await cluster.createEvent(namespace, event).catch((error) => {
    if (!hasKubeStatus(error, 409))
      log.warn('cannot record a reap as a Kubernetes Event', { pod: `${namespace}/${name}` }, error);
  });
}
