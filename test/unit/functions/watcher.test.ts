import { describe, expect, test } from 'vitest';
import { catchUpDetector } from '../../../functions/watcher/catch-up-detector.ts';
import { nextStep, overallState, planSession } from '../../../functions/watcher/plan.ts';
import { configFrom } from '../../../shared/config/load.ts';
import { HOUR, MINUTE } from '../../../shared/lib/time.ts';
import { testClock } from '../../support/clock.ts';

const configOf = (namespace) => configFrom({ pools: { runners: { namespace } } });
const NOW = 10 * HOUR;

describe('the plan of a session', () => {
  const OWNERS = ['jobs', 'workloads', 'ephemeralrunners'];
  const saved = {
    ...planSession(undefined, configOf('ci'), NOW, MINUTE).checkpoint,
    positions: {
      'nodes/*': '1',
      'pods/ci': '2',
      'events/ci': '3',
      'events/default': '4',
      ...Object.fromEntries(OWNERS.map((each) => [`${each}/ci`, '5'])),
    },
  };

  test.each([
    [
      'a first run lists everything',
      undefined,
      'ci',
      ['nodes', 'pods', 'events', ...OWNERS, 'events'],
      MINUTE,
    ],
    ['a restart lists nothing', saved, 'ci', [], MINUTE],
    [
      'the hourly list leaves Events alone',
      { ...saved, relistAt: NOW },
      'ci',
      ['nodes', 'pods', ...OWNERS],
      HOUR,
    ],
    [
      'an unfinished list is made again, and soon repeated',
      { ...saved, incomplete: true },
      'ci',
      ['nodes', 'pods', ...OWNERS],
      MINUTE,
    ],
    ['changed pools need their Events too', saved, '*', ['nodes', 'pods', 'events', ...OWNERS], MINUTE],
  ])('%s', (_, from, namespace, listed, nextIn) => {
    const { checkpoint, watches } = planSession(from, configOf(namespace), NOW, MINUTE);
    expect(watches.flatMap(({ scope, mustList }) => (mustList ? scope.resource : []))).toEqual(listed);
    expect(checkpoint.relistAt).toBe(NOW + nextIn);
  });
});

test.each([
  [['live', 'syncing'], true, true, 'wait'],
  [['failing', 'syncing'], true, true, 'report-outage'],
  [['live', 'forbidden'], true, true, 'report-synced'],
  [['live'], true, false, 'report-synced'],
  [['live'], false, true, 'reconnect'],
  [['live'], false, false, 'report-outage'],
])('with watches %j, ping %s and synced %s, the next step is %s', (states, answered, wasSynced, step) => {
  const watches = states.map((state) => ({ scope: { resource: 'pods' }, state, fault: '' }));
  expect(nextStep(overallState(watches).state, answered, wasSynced)).toBe(step);
});

test.each([
  ['one namespace fails', { 'pods/a': 'failing', 'events/a': 'syncing' }, 'live', ['a']],
  ['its Events fail', { 'events/b': 'failing' }, 'live', ['b']],
  ['another is still listing', { 'pods/a': 'failing', 'pods/b': 'syncing' }, 'syncing', ['a']],
  ['every namespace fails', { 'pods/a': 'failing', 'pods/b': 'failing' }, 'failing', []],
  ['the nodes fail', { 'nodes/': 'failing' }, 'failing', []],
])('when %s', (_, states, state, behind) => {
  const watches = ['nodes/', 'pods/a', 'events/a', 'pods/b', 'events/b'].map((key) => {
    const [resource, namespace] = key.split('/');
    return {
      scope: { resource, namespace: namespace || undefined },
      state: states[key] ?? 'live',
      fault: '403',
    };
  });
  expect(overallState(watches)).toEqual({
    state,
    behind: behind.map((namespace) => ({ namespace, reason: '403' })),
  });
});

test('a backlog has ended after two halves of silence, counted anew from each batch', async () => {
  const clock = testClock().stop();
  const seen = { caughtUp: false };
  const detector = catchUpDetector(clock, () => Object.assign(seen, { caughtUp: true }));
  const after = async (ms) => {
    clock.advance(ms);
    await clock.sleep(0);
    return seen.caughtUp;
  };
  detector.idle();
  // A process that was busy for long has not read its socket yet.
  expect(await after(5000)).toBe(false);
  detector.busy();
  expect(await after(5000)).toBe(false);
  detector.idle();
  expect([await after(100), await after(99), await after(1)]).toEqual([false, false, true]);
});
