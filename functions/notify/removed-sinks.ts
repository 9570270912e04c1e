/** PagerDuty and Alertmanager keep an alert open until they are told, so a sink that a reload removes still gets its resolves. */

import { advance } from '../../shared/domain/alerts/incident.ts';
import { mergeThreads, threadTo } from '../../shared/domain/alerts/pod-thread.ts';
import type { IncidentRecord } from '../../shared/domain/records/alert.ts';
import type { JudgedPodRecord, PendingNotification } from '../../shared/domain/records/pod.ts';
import { isJudged } from '../../shared/domain/records/pod.ts';
import type { Config, SinkConfig } from '../../shared/domain/settings/types.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { notePod } from '../../shared/services/pods.ts';
import { CONDITIONS } from './conditions/all.ts';
import { statsOf } from './incidents/stats.ts';
import { toPodSink } from './pod-events.ts';

/** The last settings of such a sink, if this process had them. */
export function removedPager({ liveConfig }: Deps, name: string): SinkConfig | undefined {
  const sink = liveConfig.removedSinks.get(name);
  return sink?.type === 'pagerduty' || sink?.type === 'alertmanager' ? sink : undefined;
}

/** Undefined if there is nothing to resolve, or no way to. */
export async function resolvedOnRemoval(deps: Deps, incident: IncidentRecord) {
  const sink = removedPager(deps, incident.sink);
  if (!sink || !incident.sent) return undefined;
  return advance(
    incident,
    { ...(await statsOf(deps, incident)), ongoing: false },
    {
      config: deps.config,
      sink: { ...sink, resolveAfter: 0 },
      condition: incident.condition && CONDITIONS[incident.condition.kind],
      silenced: false,
      repeatEveryMs: undefined,
      now: deps.clock.now(),
    },
  );
}

/** For the `per: pod` sinks of `old` that are removed. The resolve of a pod that has gone is stored already. */
export async function resolvePodAlerts(deps: Deps, old: Config): Promise<void> {
  const { pods } = deps.store;
  const sinks = old.alerts.filter(({ name, per }) => per === 'pod' && removedPager(deps, name));
  if (sinks.length === 0) return;
  const pools = new Set([...old.pools, ...deps.config.pools].map(({ name }) => name));
  for (const pool of [...pools, null])
    for await (const { id } of pods.liveIn(pool).scan()) {
      const record = await pods.get(id);
      if (isJudged(record)) for (const sink of sinks) await resolveFor(deps, sink, record);
    }
}

async function resolveFor(deps: Deps, sink: SinkConfig, { verdict, sequence, threads }: JudgedPodRecord) {
  const from = threadTo(sink, threads);
  if (!from.open) return;
  const at = deps.clock.now();
  // To this sink it is as if the pod had left its pool.
  const left: PendingNotification = {
    sequence,
    type: 'state',
    at,
    notBefore: at,
    verdict: { ...verdict, pool: null },
    action: null,
    fresh: false,
    onlyResolves: true,
  };
  const thread = await toPodSink(deps, sink, left, from);
  await notePod(deps, verdict.uid, (latest) => ({ threads: mergeThreads(latest.threads, [thread]) }));
}
