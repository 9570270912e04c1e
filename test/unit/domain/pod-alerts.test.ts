import { describe, expect, test } from 'vitest';
import { fold } from '../../../shared/domain/alerts/fold.ts';
import { messagesFor } from '../../../shared/domain/alerts/pod-thread.ts';
import { ago, status } from '../../support/kubelet.ts';
import { podRecord } from '../../support/records.ts';

const hook = { name: 'ops', type: 'webhook', url: 'http://127.0.0.1:9' };
const pager = { name: 'pager', type: 'pagerduty', routingKey: 'key', per: 'pod' };
const ALWAYS = { spec: { restartPolicy: 'Always' } };

describe('folding', () => {
  test('a state that comes once in a long flap is kept, and the flap is counted state by state', () => {
    const pod = podRecord({ alerts: [{ ...hook, per: 'pod', states: ['ready', 'unready', 'stuck'] }] });
    for (let i = 0; i < 100; i++) {
      pod.see(status.ready()).see(i === 50 ? status.waiting('InvalidImageName') : status.unready());
    }
    const total = (state) =>
      pod.record.notifications
        .filter(({ verdict }) => verdict.state === state)
        .reduce((sum, { folded = 0 }) => sum + 1 + folded, 0);
    expect(['ready', 'unready', 'stuck'].map(total)).toEqual([100, 99, 1]);
    expect(pod.record.notifications).toHaveLength(40);
    expect(pod.record.notifications.at(-1).sequence).toBe(200);
  });

  test('where nothing repeats, a death is still kept', () => {
    const notifications = Array.from({ length: 41 }, (_, i) => ({
      sequence: i,
      verdict: {
        state: i === 20 ? 'failed' : i % 2 ? 'stuck' : 'unready',
        cause: { kind: `cause-${i}` },
      },
    }));
    expect(fold(notifications).slice(20, 22)).toMatchObject([{ sequence: 20 }, { sequence: 22, folded: 1 }]);
  });
});

describe('resolves', () => {
  const roles = ({ config, record }, open = undefined) =>
    messagesFor(config.alerts[0], record.notifications.at(-1), { open }).map(({ role }) => role);

  test('an ordinary life raises no notification', () => {
    const pod = podRecord({ alerts: [pager] })
      .see(status.waiting())
      .see(status.ready())
      .see(status.succeeded());
    expect(pod.record.sequence).toBe(0);
  });

  test.each([['ready'], ['succeeded']])(
    '%s resolves a trigger that has yet to be routed, whatever the filter',
    (state) => {
      const pod = podRecord({ alerts: [{ ...pager, causes: ['image-pull'], states: ['stuck'] }] });
      pod.see(status.waiting('InvalidImageName')).see(status[state]());
      expect(roles(pod, { pool: 'runners' })).toEqual(['resolve']);
    },
  );

  test('a sink that lists ready gets no resolve without a trigger', () => {
    expect(roles(podRecord({ alerts: [{ ...pager, states: ['ready'] }] }).see(status.ready()))).toEqual([]);
  });
});

test.each([
  [{}, true],
  [{ states: ['stuck'] }, false],
  [{ states: ['stuck'], self: true }, true],
])('a sink with %j gets self alerts: %s', (filter, self) => {
  expect(podRecord({ alerts: [{ ...hook, ...filter }] }).config.alerts[0].self).toBe(self);
});

describe('a log is owed', () => {
  const restarted = (how) => status.ready({ restartCount: 1, lastState: status.exit(how) });

  test('once for a crash, and again for the failure', () => {
    const pod = podRecord().see(restarted(), ALWAYS);
    expect(pod.record.log).toBe('pending');
    expect(pod.update({ log: 'done' }).see(restarted(), ALWAYS).record.log).toBe('done');
    expect(pod.see(status.failed()).record.log).toBe('pending');
  });

  test('not for a clean restart, nor for a container that a delete stopped', () => {
    const deleted = { metadata: { deletionTimestamp: ago(-20_000), deletionGracePeriodSeconds: 30 } };
    expect(podRecord().see(restarted({ code: 0, reason: 'Completed' }), ALWAYS).record.log).toBeUndefined();
    expect(
      podRecord()
        .see(status.ready())
        .see(status.failed({ code: 143 }), deleted).record.log,
    ).toBeUndefined();
  });

  test('not again for a failure that has been saved', () =>
    expect(podRecord().see(status.failed()).update({ log: 'done' }).after(1).record.log).toBe('done'));
});
