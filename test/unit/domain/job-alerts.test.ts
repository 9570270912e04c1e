import { describe, expect, test } from 'vitest';
import { narrow, summaryOf } from '../../../shared/domain/alerts/common.ts';
import { matchesSink } from '../../../shared/domain/alerts/filter.ts';
import { hearsOfShortage, supplyOf } from '../../../shared/domain/alerts/shortage.ts';
import { ownerEventOf } from '../../../shared/domain/pod/owner-event.ts';
import { status } from '../../support/kubelet.ts';
import { podRecord } from '../../support/records.ts';

const hook = { name: 'ops', type: 'webhook', url: 'http://127.0.0.1:9' };
const pager = { name: 'ops', type: 'pagerduty', routingKey: 'key' };
const failed = podRecord().see(status.failed()).record.verdict;

describe('what pods have in common', () => {
  const commonOf = (...changes) =>
    changes.reduce(
      (common, { action = null, ...change }) => narrow(common, { verdict: { ...failed, ...change }, action }),
      undefined,
    );

  test('pods that died alike keep their words, without the name of any one', () => {
    const common = commonOf(
      ...['a-0', 'a-1', 'a-2'].map((name) => ({
        name,
        hint: `Read its log: kubectl -n ci logs ${name} -c runner`,
        action: 'podvigil deleted it.',
      })),
    );
    expect(summaryOf(common)).toBe(failed.summary);
    expect(common).toMatchObject({
      hint: 'Read its log: kubectl -n ci logs POD -c runner',
      action: 'podvigil deleted it.',
    });
  });

  test('a hint is cut where the pods begin to differ, and one odd pod among many is enough', () => {
    const usual = { hint: 'Run it again. Raise its limit. Then wait.' };
    expect(commonOf(usual, { hint: 'Run it again. Add a node. Then wait.' }, usual).hint).toBe(
      'Run it again.',
    );
    expect(commonOf({ hint: null }, ...Array(30).fill(usual)).hint).toBeNull();
  });
});

test.each([
  [pager, 'node-fault', true],
  [pager, 'oom-killed', false],
  [{ ...hook, causes: ['peer-failed'] }, 'oom-killed', false],
  [{ ...hook, causes: ['peer-failed'], per: 'pod' }, 'oom-killed', true],
])('%j takes a pod whose peer was %s: %s', (sink, kind, takes) => {
  const cause = { ...failed.cause, kind: 'peer-failed', peer: { name: 'peer', uid: 'p', kind } };
  expect(matchesSink(podRecord({ alerts: [sink] }).config.alerts[0], { ...failed, cause })).toBe(takes);
});

test.each([
  [hook, true],
  [{ ...hook, per: 'pod' }, false],
  [{ ...hook, per: 'pod', causes: ['not-created', 'exit-error'] }, true],
])('%j takes a placeholder: %s', (sink, takes) => {
  expect(matchesSink(podRecord({ alerts: [sink] }).config.alerts[0], { ...failed, placeholder: true })).toBe(
    takes,
  );
});

describe('a shortage', () => {
  test.each([
    [pager, {}, true],
    [{ ...hook, per: 'pod' }, {}, false],
    [{ ...hook, causes: ['evicted'] }, {}, false],
    [{ ...hook, causes: ['evicted'], shortages: true }, {}, true],
    [{ ...hook, namespaces: ['other'] }, {}, false],
    [{ ...hook, teams: ['ci'] }, {}, true],
    [{ ...hook, teams: ['ml'] }, { team: 'web' }, false],
    [{ ...hook, teams: ['ml'] }, { team: '{labels.team}' }, true],
    [{ ...hook, teams: ['ml'] }, { namespace: '*' }, true],
    [hook, { minSelectable: undefined }, false],
  ])('is told to %j of a pool with %j: %s', (sink, pool, hears) => {
    const both = { runners: { namespace: 'ci', minSelectable: 2, ...pool }, other: { namespace: 'other' } };
    const { alerts, pools } = podRecord({ pools: both, alerts: [sink] }).config;
    expect(hearsOfShortage(alerts[0], pools[0])).toBe(hears);
  });

  const ready = { state: 'ready', cause: null, selectable: true };
  const starting = { state: 'starting', cause: null };
  const gone = (cause) => ({ state: 'gone', cause });
  test.each([
    ['a replacement', [ready, starting, gone('deleted')], 'rolling'],
    ['a replacement for a death', [ready, starting, gone('oom-killed')], 'short'],
    ['no pod at work', [starting, starting, gone('deleted'), gone('deleted')], 'short'],
    ['a doomed node', [ready, { ...ready, selectable: false }], 'short'],
  ])('with %s', (_, pods, level) => {
    expect(supplyOf({ name: 'runners', minSelectable: 2 }, pods).level).toBe(level);
  });
});

describe('an Event on the owner', () => {
  const owned = { metadata: { ownerReferences: [{ kind: 'Job', name: 'train', uid: 'job-uid' }] } };

  test('is not owed by default', () => {
    expect(podRecord().see(status.failed(), owned).record).not.toHaveProperty('ownerEvent');
  });

  test('waits for the evidence on a kill, and is owed under the corrected cause', () => {
    const pod = podRecord({ pool: { explainOnOwner: true } }).see(status.failed({ code: 137 }), owned);
    expect(pod.record.ownerEvent.dueAt).toBeGreaterThan(pod.now);
    pod.hear('Evicted', 'The node was low on resource: memory.');
    expect(pod.record.ownerEvent).toEqual({ cause: 'evicted', dueAt: pod.now });
  });

  test("of a placeholder goes by the placeholder's own UID, and fits Kubernetes' limit", () => {
    const long = 'word '.repeat(500);
    const verdict = {
      ...failed,
      placeholder: true,
      owner: { kind: 'Job', name: 'train' },
      summary: long,
      hint: long,
    };
    const { involvedObject, message } = ownerEventOf({ facts: {} }, verdict, 0);
    expect(involvedObject).toMatchObject({ kind: 'Job', name: 'train', uid: failed.uid });
    expect(message).toMatch(/^word.{0,600} Hint: word.{0,500}$/);
  });
});
