import { expect, test } from 'vitest';
import { configFrom } from '../../../shared/config/load.ts';
import {
  advance,
  audienceOf,
  isActive,
  nextMessageAt,
  scopeOf,
} from '../../../shared/domain/alerts/incident.ts';
import { HOUR, MINUTE, SECOND } from '../../../shared/lib/time.ts';
import { status } from '../../support/kubelet.ts';
import { podRecord } from '../../support/records.ts';

const config = configFrom({
  pools: { p: { namespace: 'ci' } },
  alerts: [{ name: 'ops', type: 'webhook', url: 'http://127.0.0.1:9' }],
});

/** Checks an incident each time it is due, for an hour, and returns its messages with their times in seconds. */
function messagesOf(
  statsAt,
  { type = 'webhook', minCount = 1, silencedUntil = 0, repeatEveryMs = undefined } = {},
) {
  const sink = { ...config.alerts[0], type, minCount };
  const messages = [];
  let incident = {
    id: 'i',
    cause: { kind: 'evicted' },
    status: 'pending',
    openedAt: 0,
    activeAt: 0,
    count: 0,
    dueAt: sink.groupWait,
  };
  while (isActive(incident) && incident.dueAt < HOUR) {
    const now = incident.dueAt;
    const stats = { count: 1, pods: [], ongoing: false, joinedAt: 0, ...statsAt(now / SECOND) };
    const { outgoing, ...next } = advance(incident, stats, {
      config,
      sink,
      silenced: now < silencedUntil * SECOND,
      repeatEveryMs,
      now,
    });
    if (outgoing && !next.endsUntold)
      messages.push(`${now / SECOND} ${outgoing.incident.status} ${outgoing.count}`);
    incident = next;
  }
  return messages;
}

test('it opens after groupWait, and resolves after a quiet spell', () => {
  expect(messagesOf(() => ({}))).toEqual(['10 opened 1', '300 resolved 1']);
});

test('while pods keep joining, each update waits twice as long as the last', () => {
  const growing = (second) => ({ count: Math.min(second, 100), joinedAt: Math.min(second, 100) * SECOND });
  expect(messagesOf(growing).slice(0, 2)).toEqual(['10 opened 10', '20 updated 20']);
  const sink = config.alerts[0];
  expect(
    [0, 1, 2, 20].map(
      (updates) => nextMessageAt({ sent: { at: 0, messages: updates + 1 } }, { sink }) / SECOND,
    ),
  ).toEqual([10, 20, 40, 900]);
});

test('it stays open while a pod is stuck, and the quiet spell starts at the recovery', () => {
  expect(messagesOf((second) => ({ ongoing: second < 1000 }))).toEqual(['10 opened 1', '1335 resolved 1']);
});

test('below minCount, or silenced throughout, it ends unannounced', () => {
  expect(messagesOf(() => ({}), { minCount: 2 })).toEqual([]);
  expect(messagesOf(() => ({}), { silencedUntil: 600 })).toEqual([]);
});

test('it opens when a silence ends', () => {
  expect(messagesOf(() => ({}), { silencedUntil: 60 })).toEqual(['60 opened 1', '300 resolved 1']);
});

test('it is repeated for a receiver that forgets', () => {
  expect(messagesOf(() => ({}), { repeatEveryMs: 2 * MINUTE })).toEqual([
    '10 opened 1',
    '130 updated 1',
    '250 updated 1',
    '300 resolved 1',
  ]);
});

test.each(['slack', 'discord', 'teams'])(
  '%s hears that it is resolved only if a pod is well again',
  (type) => {
    expect(messagesOf(() => ({}), { type })).toEqual(['10 opened 1']);
    expect(messagesOf(() => ({ recovered: true }), { type })).toEqual(['10 opened 1', '300 resolved 1']);
  },
);

test.each(['pagerduty', 'alertmanager'])(
  '%s hears that it is resolved, though the job stays dead',
  (type) => {
    expect(messagesOf(() => ({}), { type })).toEqual(['10 opened 1', '300 resolved 1']);
  },
);

test("an alert carries none of the reaper's remarks", () => {
  const { notifications, reap } = podRecord({
    alerts: [{ name: 'ops', type: 'webhook', url: 'https://hooks.test' }],
  }).see(status.failed()).record;
  expect(reap.decision.reason).toBeTruthy();
  expect(notifications.map(({ action }) => action)).toEqual([null]);
});

test('bare pods share an incident only if they have one team, and need one remedy', () => {
  const placeOf = (team, how) => {
    const { verdict } = podRecord({ pool: { team: '{labels.team}', work: 'pod' } }).see(how, {
      metadata: { labels: { app: 'runner', team } },
    }).record;
    expect(verdict.cause.kind).toBe('evicted');
    return JSON.stringify([scopeOf(verdict), audienceOf(verdict)]);
  };
  const byKubelet = (message) => ({ ...status.failed(), reason: 'Evicted', message });
  const drained = {
    ...status.failed(),
    conditions: [status.condition('DisruptionTarget', 'True', { reason: 'EvictionByEvictionAPI' })],
  };
  const overLimit = byKubelet('Pod ephemeral local storage usage exceeds the total limit of containers 1Gi.');
  const pressed = byKubelet('The node was low on resource: memory.');
  const places = [drained, drained, overLimit, pressed].flatMap((how) => [
    placeOf('web', how),
    placeOf('ml', how),
  ]);
  expect(new Set(places).size).toBe(6);
});
