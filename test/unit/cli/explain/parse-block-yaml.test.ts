import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parse, stringify } from 'yaml';
import { parseBlockYaml } from '../../../../cli/commands/explain/parse-block-yaml.ts';
import { STORIES, storyLines } from '../../../support/cases.ts';

it('reads real pods, nodes and Events without giving up', () => {
  const objects = STORIES.flatMap((story) => storyLines(story).slice(-4)).map(({ object }) => object);
  expect(parseBlockYaml(stringify(objects, { indentSeq: false }))).toEqual(objects);
});

const FRAGMENTS = [
  'a',
  'k:{"b":1}',
  ' ',
  ': ',
  ':',
  ' #',
  '-',
  '- ',
  '\n',
  '"',
  "'",
  '\\',
  '1',
  '0',
  '0x',
  'e',
  '.',
  '_',
  'true',
  'Null',
  '~',
  '|',
  '&',
  '*',
  '[',
  '}',
  '\t',
  'é',
  'word '.repeat(20),
];
const text = fc.string({ unit: fc.constantFrom(...FRAGMENTS), maxLength: 4 });

it('agrees with the library, or gives up', () => {
  const key = fc.oneof({ arbitrary: fc.constantFrom('a', 'f:b', '.'), weight: 9 }, text);
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      text,
      fc.integer(),
      fc.constant(null),
      fc.array(tie('value'), { maxLength: 3 }),
      fc.dictionary(key, tie('value'), { maxKeys: 3 }),
    ),
  }));
  const written = fc.tuple(value, fc.boolean()).map(([a, indentSeq]) => stringify([{ a }], { indentSeq }));
  const typed = fc.tuple(text, text).map(([a, b]) => `- a: ${a}\n  b:\n  - ${b}\n`);
  let read = 0;
  fc.assert(
    fc.property(fc.oneof(written, typed), (source) => {
      const fast = parseBlockYaml(source);
      if (fast === undefined) return;
      read++;
      expect(fast).toEqual(parse(source, { logLevel: 'error', uniqueKeys: false }));
    }),
    { seed: 3, numRuns: 3000 },
  );
  expect(read).toBeGreaterThan(1500);
});
