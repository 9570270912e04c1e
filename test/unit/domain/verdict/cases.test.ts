import { describe, expect, it } from 'vitest';
import { explainFile } from '../../../../offline/explain-file.ts';
import {
  explainAt,
  explainObjects,
  faults,
  GITLAB_ENDINGS,
  MOMENTS,
  REPORTS,
  storyFile,
  storyLines,
} from '../../../support/cases.ts';

async function ending(story: string) {
  const [explanation] = await explainFile(storyFile(story), { container: 'runner' });
  if (!explanation) throw new Error(`${story} has no pod`);
  return explanation;
}

/** What kubectl would have printed at that moment. */
function dumpAt(story: string, now: string) {
  const lines = storyLines(story).filter(({ at }) => at <= now);
  const last = new Map(lines.map((line) => [(line.object.metadata as { uid: string }).uid, line]));
  return [...last.values()].filter(({ type }) => type !== 'DELETED').map(({ object }) => object);
}

describe('known answers', () => {
  it.each(MOMENTS)('$story at $now', async ({ story, now, uid, ...answer }) => {
    const found = (await explainAt(storyFile(story), now)).find(({ verdict }) => verdict.uid === uid);
    expect(faults(found?.verdict, answer)).toEqual([]);
  });

  // A dump does not show what is absent from it, be that the pod or its node.
  it.each(MOMENTS.filter((moment) => moment.expect.state !== 'gone' && moment.story !== 'node-deleted'))(
    '$story at $now, from a dump with no history',
    async ({ story, now, uid, ...answer }) => {
      const found = (await explainObjects(dumpAt(story, now), now)).find(
        ({ verdict }) => verdict.uid === uid,
      );
      expect(faults(found?.verdict, answer)).toEqual([]);
    },
  );

  it.each(GITLAB_ENDINGS)(
    '$story, with no main container named and no log',
    async ({ story, now, uid, ...answer }) => {
      const found = await explainFile(storyFile(story), { now: Date.parse(now) });
      expect(faults(found.find(({ verdict }) => verdict.uid === uid)?.verdict, answer)).toEqual([]);
    },
  );

  it.each(REPORTS)('$id', async ({ objects, now, ...answer }) => {
    const [found] = await explainObjects(objects, now);
    expect(faults(found?.verdict, answer)).toEqual([]);
  });
});

it('keeps a crash loop stuck through a Ready attempt, until that run has lasted', async () => {
  const fourthAttempt = '2026-12-25T05:17:15Z';
  const states = async (now) =>
    (await explainObjects(dumpAt('crash-loop', fourthAttempt), now))[0].verdict.state;
  expect((await explainAt(storyFile('crash-loop'), '2026-12-25T05:16:48Z'))[0].verdict.state).toBe('ready');
  expect((await explainAt(storyFile('crash-loop'), fourthAttempt))[0].verdict).toMatchObject({
    state: 'stuck',
    selectable: false,
  });
  expect([await states(fourthAttempt), await states('2026-12-25T05:19:15Z')]).toEqual(['stuck', 'ready']);
});

describe('what a person reads', () => {
  it('tells a Kueue timeout from a lost quota, and says how far the pod came', async () => {
    const { verdict } = await ending('kueue-pods-ready-timeout');
    expect(verdict.summary).toBe(
      'Preempted by Kueue: WorkloadEvictedDueToPodsReadyTimeout (Exceeded the PodsReady timeout default/runner-0).',
    );
    expect(verdict.lastKnown).toBe('ContainersNotReady (containers with unready status: [runner])');
    expect(verdict.hint).toContain('waitForPodsReady.timeout');
    expect((await ending('kueue-preempted')).verdict.hint).toContain('lost its quota');
  });

  it.each([
    ['start-error-no-bash', 'summary', '/bin/bash is not in its image'],
    ['oom-killed', 'summary', 'limit 32Mi'],
    ['preemption', 'summary', 'pod preemption/urgent-0'],
    ['exit-1', 'summary', 'could not register with the coordinator'],
    ['exit-1', 'hint', 'kubectl -n exit-1 logs runner-0 -c runner'],
    ['crash-loop', 'hint', '--previous'],
    ['node-drain', 'summary', 'drain of node worker-1'],
    ['configmap-volume-missing', 'summary', 'configmap "runner-config" not found'],
    ['delete-while-image-backoff', 'lastKnown', 'ImagePullBackOff'],
    ['main-dead-sidecar-alive', 'lastKnown', /^Ready$/],
  ] as const)('%s has in its %s: %s', async (story, field, text) => {
    expect((await ending(story)).verdict[field]).toMatch(text);
  });

  it.each([
    [
      'kueue-preempted',
      'starting/gated starting ready terminating/preempted failed/preempted gone/preempted',
    ],
    ['delete-graceful', 'starting ready terminating/deleted gone/deleted'],
    ['active-deadline', 'starting ready unready/deadline-exceeded failed/deadline-exceeded'],
    ['node-blip-pod-survives', 'starting ready unready/node-lost ready'],
    ['readiness-flap', 'starting ready unready/probe-failed ready'],
    ['label-removed', 'starting ready'],
  ])('the timeline of %s', async (story, timeline) => {
    const { history } = await ending(story);
    expect(history.map(({ state, cause }) => (cause ? `${state}/${cause.kind}` : state)).join(' ')).toBe(
      timeline,
    );
  });
});
