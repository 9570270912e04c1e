import { withDeletion } from '../../shared/domain/facts/merge-pod.ts';
import { notifyReap } from '../../shared/domain/pod/notifications.ts';
import { extendTimeline } from '../../shared/domain/pod/timeline.ts';
import type { ReapIntent } from '../../shared/domain/records/pod.ts';
import { hasKubeStatus } from '../../shared/lib/errors.ts';
import { truncate } from '../../shared/lib/text.ts';
import { iso } from '../../shared/lib/time.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { writeHistory } from '../../shared/services/history.ts';
import { judgePod, notePod } from '../../shared/services/pods.ts';

/** Leaves a history entry, a Kubernetes Event and a notification. Each has a fixed identity, so a repeat adds none. */
export async function recordReap(deps: Deps, intent: ReapIntent): Promise<'reaped'> {
  const { at, reason, verdict } = intent;
  await Promise.all([writeHistory(deps, 'reaped', verdict, at), leaveEvent(deps, intent)]);

  // A pod that was stuck keeps that cause only if its delete is known, and no watch may have seen this one.
  if (verdict.state === 'stuck')
    await judgePod(
      deps,
      verdict.uid,
      (record) => record && { ...record, facts: withDeletion(record.facts, at) },
    );

  let first = false;
  await notePod(deps, verdict.uid, (record) => {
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
    return notifyReap({ ...next, timeline }, verdict, deps.config, deps.clock.now());
  });
  if (first) {
    deps.metrics.count('reaps_total', { pool: verdict.pool ?? '', outcome: 'reaped' });
    deps.log.info('reaped', {
      pool: verdict.pool,
      pod: `${verdict.namespace}/${verdict.name}`,
      uid: verdict.uid,
      reason,
    });
  }
  return 'reaped';
}

async function leaveEvent({ cluster, log }: Deps, { at, reason, verdict }: ReapIntent): Promise<void> {
  const { uid, namespace, name } = verdict;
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
