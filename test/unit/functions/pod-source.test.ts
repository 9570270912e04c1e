import { expect, test } from 'vitest';
import { PodSource } from '../../../functions/watcher/sources/pods.ts';
import { configFrom } from '../../../shared/config/load.ts';
import { systemClock } from '../../../shared/ports/clock.ts';

const config = configFrom({ pools: { runners: { namespace: 'ci', selector: 'app=runner' } } });
const stamp = { epoch: 0, rv: '1', at: 0 };
const deleting = { deletionTimestamp: '2026-01-01T00:00:00Z', deletionGracePeriodSeconds: 0 };
const pod = (phase, metadata = {}) => ({
  metadata: { uid: 'a', namespace: 'ci', name: 'runner', labels: { app: 'runner' }, ...metadata },
  status: { phase },
});

function feedThatKnows(raw) {
  const sent = [];
  const feed = new PodSource({ config, clock: systemClock }, { add: (task) => sent.push(task) });
  feed.change(raw, stamp, {});
  sent.length = 0;
  return { feed, sent };
}

test('the two steps in which a finished pod is deleted make one observation', () => {
  const { feed, sent } = feedThatKnows(pod('Failed'));
  feed.change(pod('Failed', deleting), stamp, {});
  feed.change(pod('Failed', deleting), stamp, { deleted: true });
  expect(sent).toMatchObject([{ deleted: true, pod: { phase: 'Failed', deletion: expect.anything() } }]);
});

const held = { finalizers: ['example.com/hold'] };
test.each([
  ['is still running', pod('Running'), pod('Running', deleting)],
  ['was not known to have finished', pod('Running'), pod('Failed', deleting)],
  ['is held by a finalizer', pod('Failed', held), pod('Failed', { ...held, ...deleting })],
  ['has a grace period', pod('Failed'), pod('Failed', { ...deleting, deletionGracePeriodSeconds: 30 })],
])('the first step is sent for a pod that %s', (_, before, after) => {
  const { feed, sent } = feedThatKnows(before);
  feed.change(after, stamp, {});
  expect(sent).toMatchObject([{ pod: { deletion: expect.anything() } }]);
});

test('a list shows a delete that got no further than its first step', () => {
  const { feed, sent } = feedThatKnows(pod('Failed'));
  feed.change(pod('Failed', deleting), stamp, {});
  feed.beginList({ namespace: 'ci' }, '1').add(pod('Failed', deleting), stamp);
  expect(sent).toMatchObject([{ pod: { deletion: expect.anything() } }]);
});
