import { expect, test } from 'vitest';
import { csvOf } from '../../../cli/output/table.ts';

test.each([
  ['ml', 'ml'],
  [null, ''],
  [-1.5, '-1.5'],
  ['=cmd|calc', "'=cmd|calc"],
  ['\t +1', "'+1"],
  ['@SUM(1,"2")', `"'@SUM(1,""2"")"`],
  ['a;=1', `"a;'=1"`],
  ['two\nlines', 'two lines'],
])('%j is written as %s', (value, written) => {
  expect(csvOf([value], { key: (each) => each })).toBe(`key\n${written}`);
});
