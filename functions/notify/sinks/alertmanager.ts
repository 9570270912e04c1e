import type { Alert } from '../../../shared/domain/records/message.ts';
import type { SinkConfig } from '../../../shared/domain/settings/types.ts';
import { digest } from '../../../shared/lib/digest.ts';
import { oneLine } from '../../../shared/lib/text.ts';
import { iso, MINUTE } from '../../../shared/lib/time.ts';
import { jobNames, teamOf } from './jobs.ts';
import type { Fact } from './message.ts';
import { compose, podNames } from './message.ts';
import { post } from './post.ts';
import type { Sink } from './sink.ts';
import { endsThread } from './sink.ts';

const REPEAT_EVERY = 2 * MINUTE;
/** Outlasts a repeat and two of the slowest retries, so that a hiccup does not read as a resolve. */
const FIRES_FOR = 15 * MINUTE;
/** Long enough to pass Alertmanager's default `group_wait` of 30 s. */
const SAMPLE_FIRES_FOR = MINUTE;

/**
 * The labels are the alert's identity, so they hold only what stays the same until it ends. Alertmanager's replicas
 * merge only equal labels, so sinks that differ in nothing but their name and URL give the same ones.
 */
function labelsOf({ incident, cluster, pool, cause, team, pods: [pod], test }: Alert, sink: SinkConfig) {
  const filters = [
    sink.pools,
    sink.namespaces,
    sink.teams,
    sink.selector,
    sink.causes,
    sink.states,
    sink.minCount,
  ];
  const own = incident
    ? {
        alertname: 'PodvigilIncident',
        incident: digest(incident.scope, filters, team, pod?.retryable),
        cause: cause?.kind,
      }
    : { alertname: 'PodvigilPod', namespace: pod?.namespace, pod: pod?.name, uid: pod?.uid };
  return { ...own, cluster, pool: pool ?? undefined, severity: test ? 'info' : 'warning' };
}

function lifetime(alert: Alert): number {
  if (endsThread(alert)) return 0;
  return alert.test ? SAMPLE_FIRES_FOR : FIRES_FOR;
}

function postable(alert: Alert, sink: SinkConfig, now: number) {
  const { title, facts, log, link, jobLinks } = compose(alert);
  const fact = (wanted: Fact['name']) => facts.find(({ name }) => name === wanted)?.text;
  return {
    labels: labelsOf(alert, sink),
    annotations: {
      summary: title,
      job: jobNames(alert) || undefined,
      job_url: jobLinks[0]?.href,
      team: teamOf(alert),
      description: fact('why'),
      action: fact('action'),
      hint: fact('hint'),
      scope: alert.incident && oneLine(alert.incident.scope),
      count: String(alert.count),
      pods: podNames(alert) || undefined,
      log_tail: log ?? undefined,
    },
    // An alert that starts after it ends is refused.
    startsAt: iso(Math.min(now, Date.parse(alert.incident?.openedAt ?? alert.time))),
    endsAt: iso(now + lifetime(alert)),
    generatorURL: link ?? jobLinks[0]?.href,
  };
}

function route(url: URL): void {
  url.pathname = url.pathname.replace(/(\/api\/v2\/alerts)?\/*$/, '/api/v2/alerts');
}

export const alertmanager: Sink = {
  send: (alert, settings, now) =>
    post({ body: JSON.stringify([postable(alert, settings, now)]), route }, settings, now),
  repeatEveryMs: REPEAT_EVERY,
};
