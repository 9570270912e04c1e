import { describe, expect, it } from 'vitest';
import { explainFile } from '../../../../offline/explain-file.ts';
import {
  explainAt,
  explainObjects,
  faults,
  GITLAB_ENDINGS,
  MOMENTS,
  REPORTS,
  STORIES,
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
  // The one place where the verdicts' sentences are pinned. Every other test asserts kinds and codes.
  it('is as the snapshot has it', async () => {
    const wordsOf = (name, { verdict }) =>
      [
        `## ${name}`,
        verdict.summary,
        verdict.lastKnown && `last known: ${verdict.lastKnown}`,
        verdict.hint && `hint: ${verdict.hint}`,
      ]
        .filter(Boolean)
        .join('\n');
    const stories = STORIES.map(async (story) => wordsOf(story, await ending(story)));
    const reports = REPORTS.map(async ({ id, objects, now }) =>
      wordsOf(id, (await explainObjects(objects, now))[0]),
    );
    await expect(`${(await Promise.all([...stories, ...reports])).join('\n\n')}\n`).toMatchFileSnapshot(
      'wording.txt',
    );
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
