import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { forEachLimited } from '../../../shared/lib/concurrency.ts';
import { linesIn, readAtMost, readWhole } from '../../../shared/lib/streams.ts';

function* endless(chunk) {
  for (;;) yield chunk;
}
const linesOf = async (chunks) => (await Readable.from(linesIn(Readable.from(chunks), 5)).toArray()).flat();

test('every item is tried, and then the first error is thrown as it is', async () => {
  const errors = [new Error('first'), new Error('second'), new Error('third')];
  const tried = [];

  await expect(
    forEachLimited(errors, 2, async (error) => {
      tried.push(error);
      throw error;
    }),
  ).rejects.toBe(errors[0]);
  expect(tried).toEqual(errors);
});

test('a body is whole up to its limit, and one that never ends is given up', async () => {
  const halves = [Buffer.from([0xc3]), Buffer.from([0xa9])];
  expect(await readAtMost(Readable.from(halves), 2)).toEqual({ text: 'é', isWhole: true });
  expect(await readAtMost(Readable.from(endless(Buffer.from('ab'))), 3)).toEqual({
    text: 'aba',
    isWhole: false,
  });
  expect(await readWhole(Readable.from(halves), 2)).toBe('é');
  expect(await readWhole(Readable.from(endless(Buffer.from('ab'))), 3)).toBeUndefined();
});

test('lines are joined across chunks, and the last says why it has no end', async () => {
  expect(await linesOf(['a', 'b\r', '\nc\nd'])).toEqual([
    { line: 'ab' },
    { line: 'c' },
    { line: 'd', cutBy: 'end' },
  ]);
  expect(await linesOf(endless('abc'))).toEqual([{ line: 'abcabc', cutBy: 'limit' }]);
});
