import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { whyNoPod } from '../../../functions/api/picks/refusal.ts';
import { resolvePod } from '../../../functions/api/pods/resolve.ts';
import { bestPod, fingerprintOf, Selectable } from '../../../functions/api/pools/rank.ts';

const cached = (name, { failedCheck = false, ...more } = {}) => ({
  pod: { uid: name, name, selectable: true, atRisk: false, ...more },
  fingerprint: fingerprintOf(`ci/${name}`),
  failedCheck,
});
const sticky = (key, more = {}) => ({
  key: fingerprintOf(key),
  loadOf: () => 0,
  isEligible: () => true,
  ...more,
});

describe('ranking', () => {
  test("sticky keys spread evenly, and only a lost pod's keys move", () => {
    const pods = Array.from({ length: 10 }, (_, i) => cached(`builder-${i}`));
    const assign = (among) =>
      Array.from({ length: 2000 }, (_, i) => bestPod(new Selectable(among), sticky(`project-${i}`)));
    const [before, after] = [assign(pods), assign(pods.slice(1))];
    expect(Math.max(...pods.map((pod) => before.filter((each) => each === pod).length))).toBeLessThanOrEqual(
      1.25 * 200,
    );
    expect(after.filter((_, i) => before[i] !== pods[0])).toEqual(before.filter((pod) => pod !== pods[0]));
  });

  test('a pool that has followed its changes ranks as one that is read afresh', () => {
    const change = fc.tuple(fc.nat(7), fc.constantFrom('ready', 'dying', 'gone'));
    fc.assert(
      fc.property(fc.array(change, { maxLength: 40, size: 'max' }), (changes) => {
        const [pods, followed] = [new Map(), new Selectable([])];
        for (const [i, state] of changes) {
          const id = `builder-${i}`;
          const value = state === 'gone' ? undefined : cached(id, { selectable: state === 'ready' });
          if (value) pods.set(id, value);
          else pods.delete(id);
          followed.update({ id, value });
        }
        const fresh = new Selectable(pods.values());
        expect(followed.pods).toHaveLength(fresh.pods.length);
        for (const key of 'abcdefghijklmnop')
          expect(bestPod(followed, sticky(key))).toBe(bestPod(fresh, sticky(key)));
      }),
      { seed: 1 },
    );
  });

  test('a failed check counts more than risk, and risk more than any load, in whatever order they come', () => {
    const pods = [
      cached('idle'),
      cached('busy'),
      cached('risky', { atRisk: true }),
      cached('doubted', { failedCheck: true }),
      cached('dead', { selectable: false }),
    ];
    fc.assert(
      fc.property(fc.shuffledSubarray(pods, { minLength: pods.length }), fc.string(), (shuffled, key) => {
        const order = [];
        const ranking = sticky(key, {
          loadOf: (uid) => (uid === 'busy' ? 1e6 : 0),
          isEligible: ({ name }) => !order.includes(name),
        });
        const all = new Selectable(shuffled);
        for (let best = bestPod(all, ranking); best; best = bestPod(all, ranking)) order.push(best.pod.name);
        expect(order).toEqual(['idle', 'busy', 'risky', 'doubted']);
      }),
      { seed: 1 },
    );
  });

  test('a refusal counts each pod once, by what a closer look showed', () => {
    const reasons = ['failed', 'full', 'full', 'ready', 'ruled-out'];
    const { message, extra } = whyNoPod('ci', reasons, (reason) => reason);
    expect(message).toBe(
      'No pod of pool ci can take work: 1 failed, 2 fully leased, 1 on a node that is about to be removed or drained, 1 ruled out by the request.',
    );
    expect(extra.counts).toMatchObject({ failed: 1, ready: 3 });
  });
});

describe('the pod that a name means', () => {
  const record = (uid, state) => ({ facts: { uid }, verdict: { uid, state } });
  const [old, gone, current] = [record('old', 'ready'), record('old', 'gone'), record('new', 'ready')];
  const found = { status: 'found', snapshot: { ref: { uid: 'new' } } };

  test.each([
    ['the one that the cluster has', { known: [old], live: found, current }, undefined, 'found', current],
    ['an earlier one, by its UID', { known: [gone], live: found, current }, 'old', 'found', gone],
    [
      'one whose delete the table has missed',
      { known: [old], live: { status: 'missing' } },
      undefined,
      'found',
      old,
    ],
    [
      'the stored one, with the cluster away',
      { known: [old], live: { status: 'unreachable' } },
      undefined,
      'found',
      old,
    ],
    ['a forgotten one', { known: [], live: found, current }, 'old', 'replaced', current],
    ['one that no pool has', { known: [], live: found }, undefined, 'in-no-pool', undefined],
    ['none', { known: [], live: { status: 'missing' } }, undefined, 'unknown', undefined],
  ])('%s', (_, lookup, uid, status, record) => {
    expect(resolvePod(lookup, uid)).toEqual({ status, record });
  });
});
