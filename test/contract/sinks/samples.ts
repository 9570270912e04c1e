import { loadSink } from '../../../functions/notify/sinks/load.ts';
import type { Cause, Verdict } from '../../../shared/contract.ts';
import type { Alert } from '../../../shared/domain/records/message.ts';
import { alone } from '../../../shared/domain/records/message.ts';
import type { SinkConfig } from '../../../shared/domain/settings/types.ts';

export const cause: Cause = {
  kind: 'oom-killed',
  by: null,
  reason: 'OOMKilled',
  message: null,
  container: 'runner',
  exitCode: 137,
};

export const verdict = (changes: Partial<Verdict> = {}): Verdict => ({
  cluster: 'prod',
  pool: 'builders',
  namespace: 'ci',
  name: 'runner-0',
  uid: 'uid-0',
  node: 'worker-1',
  ip: '10.4.3.7',
  port: null,
  owner: { kind: 'Job', name: 'train' },
  labels: { app: 'runner' },
  state: 'failed',
  since: '2026-03-01T10:00:00Z',
  cause,
  selectable: false,
  stopped: true,
  retryable: false,
  restarts: 0,
  risk: null,
  deadline: null,
  summary: 'It ran out of memory.',
  lastKnown: null,
  hint: 'Raise its memory limit.',
  ...changes,
});

export const podAlert = (changes: Partial<Alert> = {}): Alert => ({
  id: 'evt_1',
  type: 'dev.podvigil.pod.failed',
  time: '2026-03-01T10:00:10Z',
  cluster: 'prod',
  pool: 'builders',
  thread: alone(changes.id ?? 'evt_1'),
  cause,
  summary: 'It ran out of memory.',
  action: 'It will be deleted in 5m.',
  hint: 'Raise its memory limit.',
  count: 1,
  pods: [verdict()],
  link: 'https://podvigil.example.com/#/pools/builders',
  ...changes,
});

export const incidentAlert = (
  status: 'opened' | 'updated' | 'resolved' = 'opened',
  changes: Partial<Alert> = {},
  id = 'inc_1',
): Alert =>
  podAlert({
    id: `${id}-${status}`,
    type: `dev.podvigil.incident.${status}`,
    incident: { id, status, scope: 'Job ci/train', openedAt: '2026-03-01T10:00:00Z' },
    thread: { id, sequence: 1, role: status === 'resolved' ? 'resolve' : 'trigger' },
    count: 30,
    pods: Array.from({ length: 20 }, (_, i) => verdict({ name: `runner-${i}`, uid: `uid-${i}` })),
    ...changes,
  });

export const settingsFor = (settings: Partial<SinkConfig>): SinkConfig => ({
  name: 'ops',
  type: 'webhook',
  per: 'incident',
  groupWait: 0,
  resolveAfter: 0,
  minCount: 1,
  causes: [],
  logTail: false,
  self: true,
  mayStandIn: true,
  ...settings,
});

export async function send(alert: Alert, settings: Partial<SinkConfig>, now = Date.now()) {
  const full = settingsFor(settings);
  return (await loadSink(full.type)).send(alert, full, now);
}
