import fc from 'fast-check';
import { expect, test } from 'vitest';
import { projectOwnerEvent } from '../../../../shared/domain/owners/events.ts';
import { observeOwner } from '../../../../shared/domain/owners/kinds/all.ts';
import { mergeOwner, noOwnerFacts } from '../../../../shared/domain/owners/merge-owner.ts';
import { condition } from '../../../support/objects.ts';
import { eventOf, job, workload } from '../../../support/owner-objects.ts';

const stamp = (rv, at = rv, epoch = 0) => ({ epoch, rv: String(rv), at });
const owner = { id: 'Job-1', kind: 'Job', namespace: 'ci', name: 'train' };
const seen = (raw, when, gone = undefined) => observeOwner(raw.kind, raw, when, [], gone)[0];
const missed = (kind, when) => ({ type: 'owner', owner, stamp: when, kind, digest: '', gone: true });
const merged = (observations) => observations.reduce(mergeOwner, noOwnerFacts(owner));

const complete = job({}, [condition('Complete', 'True')]);
const OBSERVATIONS = [
  seen(job({ suspend: true }), stamp(1)),
  seen(job(), stamp(2)),
  // A wait's own read and the watch bring the same version at different times.
  seen(job(), stamp(2, 5)),
  seen(complete, stamp(10)),
  missed('Job', stamp(11)),
  missed('Job', stamp(12)),
  seen(job(), stamp(2, 20, 1)),
  seen(workload([condition('Evicted', 'True', 'Preempted')]), stamp(3)),
  seen(workload([condition('Evicted', 'False')]), stamp(4)),
  seen(workload([]), stamp(5), true),
  ...Array.from({ length: 16 }, (_, index) => ({
    type: 'owner-event',
    ...projectOwnerEvent(eventOf('Job', 'FailedCreate', `refusal ${index}`, 20 + (index % 14)), []),
    stamp: stamp(index),
    newestPod: { uid: `pod-${index}`, createdAt: index % 3 },
  })),
];

test("an owner's facts are the same in any order and with any repeats", () => {
  const deliveries = fc.array(fc.constantFrom(...OBSERVATIONS), { maxLength: 50, size: 'max' });
  fc.assert(
    fc.property(deliveries, (delivered) => {
      expect(merged(delivered)).toEqual(merged(OBSERVATIONS.filter((each) => delivered.includes(each))));
    }),
    { seed: 1, numRuns: 300 },
  );
});

test('a Job that a list has missed keeps its last snapshot, however late that comes', () => {
  const facts = merged([missed('Job', stamp(11)), seen(job(), stamp(2)), seen(complete, stamp(10))]);
  expect(facts.objects.Job).toMatchObject({ gone: true, snapshot: { conditions: [{ type: 'Complete' }] } });
});
