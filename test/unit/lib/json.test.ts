import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isSameJson } from '../../../shared/lib/json.ts';

// Few keys and values, so that many pairs are the same or nearly so. Labels may bear any name.
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 2 },
    fc.constantFrom(0, '0', null),
    fc.array(tie('value'), { maxLength: 2 }),
    fc.dictionary(fc.constantFrom('a', 'constructor'), fc.option(tie('value'), { nil: undefined, freq: 2 })),
  ),
}));
const stored = (each) => JSON.parse(JSON.stringify(each));

test('two values are the same exactly when they read back the same', () => {
  fc.assert(
    fc.property(value, value, (a, b) => {
      expect(isSameJson(a, b)).toBe(isDeepStrictEqual(stored(a), stored(b)));
      expect(isSameJson(a, stored(a))).toBe(true);
    }),
    { seed: 8, numRuns: 5000 },
  );
});
