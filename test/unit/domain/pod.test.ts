import { describe, expect, test } from 'vitest';
import { SIGNALS } from '../../../shared/domain/logs/signals.ts';
import { addedTasks, pendingTasks } from '../../../shared/domain/pod/pending-tasks.ts';
import { HOUR, MINUTE, SECOND } from '../../../shared/lib/time.ts';
import { status } from '../../support/kubelet.ts';
import { podRecord } from '../../support/records.ts';

const alerts = [{ name: 'ops', type: 'webhook', url: 'http://127.0.0.1:9', per: 'pod' }];
const LOW_ON_MEMORY = 'The node was low on resource: memory.';
const enqueued = ({ before, record, now }, retry = false) =>
  addedTasks(retry ? undefined : before, record, now).map(({ type }) => type);
const notifications = ({ record }) =>
  record.notifications.map(({ type, verdict }) => `${type} ${verdict.cause?.kind}`);

describe('pending work', () => {
  test('a ready pod has none, and is never due', () => {
    const { record } = podRecord().see(status.ready());
    expect([pendingTasks(record), record.dueAt, record.expiresAt]).toEqual([[], undefined, undefined]);
  });

  test('a failure enqueues its alert, its log and its reap delay once', () => {
    const pod = podRecord({ alerts }).see(status.ready()).see(status.failed());
    expect(enqueued(pod)).toEqual(['notifications', 'log', 'recheck-pod']);
    expect(pod.record.dueAt).toBe(pod.now + 2 * SECOND);
    expect(enqueued(pod.after(3 * SECOND))).toEqual([]);
  });

  test('the end of the reap delay enqueues the reap, and a place in line moves it', () => {
    const pod = podRecord({ pool: { logTail: 0, reap: { mode: 'on' } } }).see(status.failed());
    expect(pod.record.dueAt).toBe(Date.parse(pod.record.verdict.since) + 5 * MINUTE);
    expect(enqueued(pod.after(5 * MINUTE))).toEqual(['reap']);
    const until = pod.now + 20 * SECOND;
    pod.update({ reap: { delayed: { until, reason: '' } } });
    expect(addedTasks(pod.before, pod.record, pod.now)).toEqual([{ type: 'reap', at: until }]);
  });

  test('the next notification is enqueued when the one before it is cleared', () => {
    const pod = podRecord({ alerts, pool: { logTail: 0 } })
      .see(status.waiting('InvalidImageName'))
      .see(status.failed());
    expect(enqueued(pod.update({ notifications: pod.record.notifications.slice(1) }))).toEqual([
      'notifications',
    ]);
  });

  test('time stands still while the table is behind, and the recheck is left to the sweep', () => {
    const pod = podRecord().see(status.waiting());
    pod.caughtUp = false;
    expect(pod.after(HOUR).record.verdict.state).toBe('starting');
    expect(enqueued(pod, true)).toEqual([]);
    expect(pod.record.dueAt).toBeLessThan(pod.now);
    pod.caughtUp = true;
    expect(pod.after(0).record.verdict.state).toBe('stuck');
  });
});

describe('notifications', () => {
  test('a kill waits for its Event, which then replaces the first reading', () => {
    const pod = podRecord({ alerts })
      .see(status.failed({ code: 137 }))
      .update({ log: 'done' });
    expect(pod.record.notifications).toMatchObject([{ notBefore: pod.now + 1500 }]);
    expect(notifications(pod.after(SECOND).hear('Evicted', LOW_ON_MEMORY))).toEqual(['state evicted']);
  });

  test('a plain exit waits for its log and no longer, and then tells what that showed', () => {
    const pod = podRecord({ alerts }).see(status.failed());
    expect(pod.record.notifications).toMatchObject([{ notBefore: pod.now + 3000 }]);
    const fromLog = { container: 'runner', signal: 'disk-full' };
    pod.after(100).update({ log: 'done', facts: { ...pod.record.facts, fromLog } });
    expect(pod.record.notifications).toMatchObject([{ notBefore: pod.now, verdict: pod.record.verdict }]);
    expect(pod.record.verdict.summary).toContain(SIGNALS['disk-full'].summary);
  });

  test('an Event that comes later is a correction of the first reading', () => {
    const pod = podRecord({ alerts })
      .see(status.failed({ code: 137 }))
      .after(4 * SECOND)
      .hear('Evicted', LOW_ON_MEMORY);
    expect(notifications(pod)).toEqual(['state exit-error', 'correction evicted']);
    expect(pod.record.notifications[1].replaces.cause.kind).toBe('exit-error');
  });

  test('one death is fresh once, through all its states', () => {
    const preempted = (base) => status.disrupted(base, 'PreemptionByScheduler');
    const pod = podRecord({ alerts })
      .see(preempted(status.ready()))
      .see(preempted(status.failed({ code: 143 })));
    expect(pod.record.notifications.map(({ verdict, fresh }) => [verdict.state, fresh])).toEqual([
      ['terminating', true],
      ['failed', false],
    ]);
  });

  test('a pod that was long dead at the first list raises none, and a recent death does', () => {
    const at = (since) =>
      notifications(podRecord({ alerts }).see(status.failed({ since }), { initial: true }));
    expect([at(HOUR), at(MINUTE)]).toEqual([[], ['state exit-error']]);
  });
});
