import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { ObservationCollector } from '../../../../offline/gather.ts';
import { CAUSE_KINDS, STATES } from '../../../../shared/contract.ts';
import { mergeNode, noNodeFacts } from '../../../../shared/domain/facts/merge-node.ts';
import { mergePod, noFacts } from '../../../../shared/domain/facts/merge-pod.ts';
import { DEFAULT_RULES } from '../../../../shared/domain/settings/pools.ts';
import type { NodeObservation, PodObservation, PodRef } from '../../../../shared/domain/snapshots/types.ts';
import { judge } from '../../../../shared/domain/verdict/judge.ts';
import { isObject, object } from '../../../../shared/lib/json.ts';
import { HOUR } from '../../../../shared/lib/time.ts';
import { STORIES, storyLines } from '../../../support/cases.ts';

const RULES = { ...DEFAULT_RULES, containers: ['runner'], cluster: 'default', pool: null };
const ALL_STORIES = [...STORIES, 'label-removed'];
type Lines = ReturnType<typeof storyLines>;

function observe(lines: Lines) {
  const now = Date.parse(lines.at(-1)?.at ?? '');
  const collector = new ObservationCollector(now);
  for (const line of lines) collector.add({ ...line, at: Date.parse(line.at) });
  return { now, pods: collector.finish(), ofNode: [...collector.nodes.values()].flat() };
}

const judgeAll = (ref: PodRef, ofPod: PodObservation[], ofNode: NodeObservation[], now: number) =>
  judge(ofPod.reduce(mergePod, noFacts(ref)), ofNode.reduce(mergeNode, noNodeFacts('worker-1')), RULES, now);

/** Each item once or twice, in any order. */
const redelivered = <T>(items: T[]) =>
  fc.subarray(items).chain((again) => {
    const all = [...items, ...again];
    return fc.shuffledSubarray(all, { minLength: all.length });
  });

describe.each(ALL_STORIES)('%s', (story) => {
  const lines = storyLines(story);

  it('ends the same in any order and with any repeats', () => {
    const { now, pods, ofNode } = observe(lines);
    for (const pod of pods) {
      const inOrder = judgeAll(pod, pod.observations, ofNode, now);
      fc.assert(
        fc.property(redelivered(pod.observations), redelivered(ofNode), (ofPod, nodes) => {
          expect(judgeAll(pod, ofPod, nodes, now)).toEqual(inOrder);
        }),
        { seed: 1, numRuns: 20 },
      );
    }
  });

  it('changes by time alone only when it said that it would', () => {
    for (let length = 1; length <= lines.length; length++) {
      const { now, pods, ofNode } = observe(lines.slice(0, length));
      for (const pod of pods) {
        const { verdict, nextChangeAt = now + 24 * HOUR } = judgeAll(pod, pod.observations, ofNode, now);
        expect(nextChangeAt).toBeGreaterThan(now);
        const later = judgeAll(pod, pod.observations, ofNode, nextChangeAt - 1).verdict;
        expect([later.state, later.cause]).toEqual([verdict.state, verdict.cause]);
      }
    }
  });

  it('is judged with fields dropped, mistyped or never heard of', () => {
    const damage = fc.infiniteStream(fc.nat(ODDITIES.length * 12));
    fc.assert(
      fc.property(fc.integer({ min: 1, max: lines.length }), fc.noBias(damage), (length, dice) => {
        const { now, pods, ofNode } = observe(
          lines.slice(0, length).map((line) => ({
            ...line,
            object: { ...object(damaged(line.object, dice)), kind: line.object.kind },
          })),
        );
        for (const pod of pods) {
          const { verdict } = judgeAll(pod, pod.observations, ofNode, now + HOUR);
          expect(STATES).toContain(verdict.state);
          expect([undefined, ...CAUSE_KINDS]).toContain(verdict.cause?.kind);
          expect(`${verdict.summary} ${verdict.hint}`).not.toMatch(/undefined|NaN|\[object/);
          expect(JSON.stringify(verdict)).not.toMatch(/\\u001b|\u009b|\u202e/);
        }
      }),
      { seed: 2, numRuns: 25 },
    );
  });
});

const ODDITIES = [
  undefined,
  null,
  -1,
  1e300,
  true,
  '',
  'Novel',
  'constructor',
  '\u001b[2J\u009b\u202eX',
  '9999-12-31T23:59:59Z',
  [],
  [null],
  {},
  { toString: 1 },
];

/** About one value in twelve is replaced. */
function damaged(value: unknown, dice: Iterator<number>): unknown {
  const roll: number = dice.next().value;
  if (roll < ODDITIES.length) return ODDITIES[roll];
  if (Array.isArray(value)) return value.map((item) => damaged(item, dice));
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, damaged(item, dice)]));
}
