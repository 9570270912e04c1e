import { expect, test } from 'vitest';
import { withSlotFreed } from '../../../shared/domain/leases/entries.ts';
import { countedFor } from '../../../shared/domain/report/ending.ts';
import { MINUTE } from '../../../shared/lib/time.ts';
import { status } from '../../support/kubelet.ts';
import { podRecord } from '../../support/records.ts';

const always = { spec: { restartPolicy: 'Always' } };
const evicted = (base) => status.disrupted(base, 'EvictionByEvictionAPI');
const restarted = (restartCount) =>
  status.ready({ restartCount, lastState: status.exit({ code: 137, reason: 'OOMKilled' }) });

function builder() {
  const pod = podRecord({ alerts: [{ name: 'ops', type: 'slack', url: 'http://127.0.0.1:9' }] }).see(
    status.ready(),
    always,
  );
  return Object.assign(pod, {
    lease(restarts = 0) {
      pod.slots = { pool: 'runners', ...pod.slots, leases: { key: { grantedAt: pod.now + 1, restarts } } };
      return pod.after(MINUTE);
    },
    free(how) {
      pod.slots = { ...pod.slots, ...withSlotFreed(pod.slots, 'key', how, pod.now) };
      return pod;
    },
    vanish: () =>
      pod.observe({ type: 'pod-missing', ref: pod.record.facts, stamp: { epoch: 0, rv: '0', at: pod.now } }),
    outcome: () => [
      pod.record.verdict.work,
      countedFor(pod.record).death?.cause,
      pod.record.notifications.length,
    ],
  });
}

test('an idle builder that is drained is nothing', () =>
  expect(builder().see(evicted(status.ready()), always).vanish().outcome()).toEqual(['none', undefined, 0]));

test('nor is one whose drain waited for the build', () =>
  expect(builder().lease().see(evicted(status.ready()), always).free('released').vanish().outcome()).toEqual([
    'none',
    undefined,
    0,
  ]));

test.each([true, false])(
  'a broken lease is a death that lasts, whether or not its holder heard first (%s)',
  (heard) => {
    const pod = builder().lease().see(evicted(status.ready()), always);
    if (heard) pod.free('broken');
    expect(pod.vanish().outcome()).toEqual(['interrupted', 'evicted', 1]);
    expect(pod.record.ended.ms).toBeCloseTo(MINUTE, -2);
    pod.slots = undefined;
    expect(pod.after(MINUTE).outcome()).toEqual(['interrupted', 'evicted', 1]);
  },
);

test('each restart that breaks a lease is a death of its own, and a later drain is none', () => {
  const pod = builder().lease().see(restarted(1), always);
  const first = pod.record.ended;
  expect(pod.outcome().slice(0, 2)).toEqual(['none', 'oom-killed']);
  expect(pod.free('broken').after(MINUTE).record.ended).toEqual(first);

  const second = pod.lease(1).see(restarted(2), always).record.ended;
  expect(second.ofLeases.id).not.toBe(first.ofLeases.id);
  pod
    .free('broken')
    .see(evicted(restarted(2)), always)
    .vanish();
  expect([pod.record.verdict.work, pod.record.ended]).toEqual(['none', second]);
});
