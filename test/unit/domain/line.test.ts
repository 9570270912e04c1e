import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseSelector } from '../../../shared/domain/labels/selector.ts';
import { assignTurns, suits } from '../../../shared/domain/leases/line.ts';

const NAMES = ['a', 'b', 'c', 'd'];
const size = fc.constantFrom('small', 'large');
const pods = fc.tuple(...NAMES.map((name) => fc.record({ name: fc.constant(name), size, slots: fc.nat(2) })));
const wanted = fc.oneof(
  fc.constant({}),
  size.map((value) => ({ selector: parseSelector(`size=${value}`) })),
  fc.subarray(NAMES).map((exclude) => ({ exclude })),
  fc.constantFrom(...NAMES).map((uid) => ({ uid })),
);

test('no slot is given twice, and a ticket goes without only if those ahead took all that it can use', () => {
  fc.assert(
    fc.property(pods, fc.array(wanted, { maxLength: 12 }), (drawn, requests) => {
      const all = drawn.map(({ name, size, slots }) => ({
        slots,
        pod: { uid: name, name, namespace: 'ci', labels: { size } },
      }));
      const line = requests.map((request, number) => ({ ...request, number }));
      const left = new Map(all.map(({ pod, slots }) => [pod.uid, slots]));
      const turns = assignTurns(
        line,
        all.filter(({ slots }) => slots > 0),
        (uid) => all.find(({ pod }) => pod.uid === uid).slots,
      );
      for (const ticket of line) {
        const usable = all.flatMap(({ pod }) =>
          left.get(pod.uid) > 0 && suits(ticket, pod) && (ticket.uid ?? pod.uid) === pod.uid ? pod.uid : [],
        );
        const turn = turns.find((each) => each.ticket === ticket);
        expect(turn?.uid).toBe(usable[0]);
        if (turn) left.set(turn.uid, left.get(turn.uid) - 1);
      }
    }),
    { seed: 15, numRuns: 300 },
  );
});
