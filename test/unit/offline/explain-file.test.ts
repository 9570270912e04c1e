import { describe, expect, it } from 'vitest';
import { explainFile } from '../../../offline/explain-file.ts';
import { ownerEventOf } from '../../../shared/domain/pod/owner-event.ts';
import { explainObjects, saved, storyFile, storyLines } from '../../support/cases.ts';
import { ago, condition, event, killed, NOW, pod, recorded, unscheduled } from '../../support/objects.ts';

const named = (uid: string) => ({ metadata: { uid, name: uid } });

it('lists each UID once, in order of first mention', async () => {
  const mention = (uid: string) => event('Started', '', 25, { uid, name: uid });
  const found = await explainObjects(
    [mention('c'), pod(named('a')), mention('b'), { kind: 'Service' }, pod(named('c')), killed(named('a'))],
    NOW,
  );
  expect(found.map(({ verdict }) => `${verdict.uid} ${verdict.state}`)).toEqual([
    'c ready',
    'a failed',
    'b gone',
  ]);
  expect(found[0]?.verdict).toMatchObject({ cluster: 'default', pool: null });
});

it('judges a recording at its last line, and a dump at the present', async () => {
  const waiting = unscheduled(60, 'Unschedulable', {
    metadata: { creationTimestamp: '2020-01-01T00:00:00Z' },
  });
  const line = { at: '2020-01-01T00:01:00Z', type: 'ADDED', object: waiting };
  const stateOf = async (value: unknown) =>
    (await explainFile(saved(JSON.stringify(value)), {}))[0]?.verdict.state;
  expect(await stateOf(line)).toBe('starting');
  expect(await stateOf(waiting)).toBe('stuck');
});

it('takes the lines of a recording up to now', async () => {
  const [found, ...others] = await explainObjects(
    [recorded(0, pod()), recorded(-1, killed()), recorded(-1, pod(named('b')))],
    NOW,
  );
  expect([found?.verdict.state, others]).toEqual(['ready', []]);
});

it('puts a change by time alone on the timeline', async () => {
  const [found] = await explainObjects(
    [
      recorded(3600, unscheduled(3600, 'Unschedulable')),
      recorded(100, pod({ conditions: [condition('Ready', 'True', undefined, undefined, 100)] })),
    ],
    NOW,
  );
  expect(found?.history.map(({ at, state }) => [at, state])).toEqual([
    [ago(3600), 'starting'],
    [ago(3000), 'stuck'],
    [ago(100), 'ready'],
  ]);
});

it('believes the resourceVersion over the order of lines', async () => {
  const [found] = await explainObjects(
    [killed({ metadata: { resourceVersion: '10' } }), pod({ metadata: { resourceVersion: '9' } })],
    NOW,
  );
  expect(found?.verdict.state).toBe('failed');
});

it.each(['kueue-preempted', 'delete-graceful', 'node-deleted', 'liveness-kill'])(
  'reads %s from a watch stream with no times as from its recording',
  async (story) => {
    const lines = storyLines(story);
    const [fromStream] = await explainObjects(
      lines.map(({ type, object }) => ({ type, object })),
      lines.at(-1)?.at ?? '',
    );
    const [fromRecording] = await explainFile(storyFile(story), { container: 'runner' });
    expect({ ...fromStream?.verdict, since: null }).toEqual({ ...fromRecording?.verdict, since: null });
    expect(fromStream?.history.map(({ state }) => state)).toContain('ready');
  },
);

it('keeps control characters and secrets out of the verdict', async () => {
  const hostile = '\u001b]0;x\u0007\u009b2J\u202e';
  const found = await explainObjects(
    [
      killed({
        metadata: { name: `a${hostile}`, labels: { [hostile]: hostile } },
        spec: { env: [{ name: 'A', value: 'hunter2' }], command: ['hunter2'] },
        state: { terminated: { exitCode: 1, reason: hostile, message: `oops${hostile}` } },
      }),
    ],
    NOW,
  );
  expect(found[0]?.verdict.summary).toContain('oops');
  expect(JSON.stringify(found)).not.toMatch(/\\u00|\u009b|\u202e|hunter2/);
});

describe('a Job with no pod in the input', () => {
  const ref = { kind: 'Job', namespace: 'ci', name: 'train', uid: 'job-1' };
  const job = (conditions = [], spec = {}) => ({
    kind: 'Job',
    metadata: { ...ref, creationTimestamp: ago(900) },
    spec,
    status: { conditions },
  });
  const failed = (reason) => job([condition('Failed', 'True', reason, 'It gave up', 60)]);
  const onJob = (reason, message) => ({
    kind: 'Event',
    involvedObject: ref,
    reason,
    message,
    lastTimestamp: ago(60),
  });
  const brief = async (objects) =>
    (await explainObjects(objects, NOW)).map(({ verdict: v }) => `${v.name} ${v.state} ${v.cause?.kind}`);

  it.each([
    [failed('DeadlineExceeded'), 'failed deadline-exceeded'],
    [failed('BackoffLimitExceeded'), 'failed unknown'],
    [job([condition('Complete', 'True')]), 'succeeded completed'],
    [job([], { suspend: true }), 'starting gated'],
    [job(), 'starting unknown'],
    [onJob('DeadlineExceeded', 'Job was active longer than specified deadline'), 'failed deadline-exceeded'],
  ])('is explained by itself (%#)', async (object, outcome) => {
    expect(await brief([object])).toEqual([`train ${outcome}`]);
  });

  it.each([
    'oom-killed',
    'exit-1',
    'preemption',
    'evicted-emptydir-exit-0',
    'evicted-node-memory-pressure',
    'node-deleted',
  ])("has in podvigil's own Event what became of %s", async (story) => {
    const [{ verdict }] = await explainFile(storyFile(story), { container: 'runner' });
    const record = { facts: { newest: { pod: { owner: ref } } } };
    const written = ownerEventOf(record, { ...verdict, namespace: 'ci', owner: ref }, Date.parse(ago(70)));
    const found = await explainObjects([failed('BackoffLimitExceeded'), { kind: 'Event', ...written }], NOW);
    const { uid, summary, retryable, cause } = verdict;
    expect(found).toMatchObject([
      { verdict: { uid, summary, retryable, state: 'gone', cause: { kind: cause.kind } } },
    ]);
  });
});
