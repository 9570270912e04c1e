import { describe, expect, test } from 'vitest';
import { parseConfig } from '../../../shared/config/load.ts';
import { MASK, maskedTail, maskSecrets, WELL_KNOWN } from '../../../shared/domain/pod/mask.ts';
import { patternProblem } from '../../../shared/domain/settings/pattern-cost.ts';

const filler = (length) => 'Ab3'.repeat(length).slice(0, length);
const GITHUB = ['ghp', filler(36)].join('_');
const marker = (kind) => ['-----', kind, ' RSA PRIVATE', ' KEY-----'].join('');
const KEY = [marker('BEGIN'), filler(64), filler(64), filler(64), 'Ab3=', marker('END')];

describe('masking', () => {
  test.each([
    ['', GITHUB, ''],
    ['x=', ['glpat', filler(20)].join('-'), ';'],
    ['"', ['AKI', 'A', 'B'.repeat(16)].join(''), '"'],
    ['', ['xoxb', '1234', filler(24)].join('-'), ' '],
    ['token ', [`ey${'J'}${filler(20)}`, filler(30), filler(30)].join('.'), '\n'],
    ['Authorization: Basic ', filler(12), ''],
    ['AWS_SECRET_ACCESS_KEY=', filler(40), ''],
    ['clone https://', ['ci', 'p@ss'].join(':'), '@git.example/a'],
    ['postgres://', ['ci', 'a/b'].join(':'), '@db.example/a'],
    ['https://a.example/?access_token=', filler(9), '&page=2'],
    ['before\n', KEY.join('\n'), '\nafter'],
    ['{"key":"', KEY.join('\\n'), '"}'],
    ['', KEY.slice(2).join('\n'), '\nafter'],
    ['before\n', KEY.slice(0, 3).join('\n'), '\nit was killed'],
  ])('%# hides a secret after %j', (before, secret, after) => {
    expect(maskSecrets(before + secret + after)).toBe(before + MASK + after);
  });

  test('an ordinary log stays as it is', () => {
    const log = `GET https://registry.example:5000/app@sha256:${'ab'.repeat(32)} task-${filler(40)}\nmail a@b.example\n`;
    expect(maskedTail(log, 200, ['z*'])).toBe(log);
  });

  test('no part of a secret survives a cut, a colour or another mask', () => {
    for (let left = 1; left < GITHUB.length; left += 7)
      expect(maskedTail(GITHUB + ' '.repeat(64 * 1024 - left), 200)).not.toMatch(/[Ab3]/);
    expect(maskedTail(`${KEY.join('\n')}\nafter\n`, 4)).toBe(`${MASK}\nafter\n`);
    expect(maskedTail(`${GITHUB.slice(0, 9)}\u001b[0m${GITHUB.slice(9)}`, 1)).toBe(MASK);
    expect(maskedTail(`acme:${GITHUB}:rest ok`, 1, ['acme:\\w+:\\w+'])).toBe(`${MASK} ok`);
    expect(maskedTail('a '.repeat(40_000), 1, ['a']).length).toBe(64 * 1024);
  });
});

describe("a pool's patterns", () => {
  test.each([
    'acme_[a-z0-9]+',
    'acme_[a-z]+_\\d+',
    '\\bacme_\\w{20,}\\b',
    '(password|secret)\\s*[:=]\\s*\\S+',
    '(?<=token=")[^"]+(?=")',
    '^pin: .*',
    'key(-[a-z0-9]{4})+',
    '\\d{3}-\\d{2}-\\d{4}',
    '(?:\\d{1,3}\\.){3}\\d{1,3}',
    '[\\w.]{1,64}@corp\\.example',
    ...WELL_KNOWN.map(({ source }) => source),
  ])('%s passes', (pattern) => expect(patternProblem(pattern)).toBeUndefined());

  test.each([
    '(a+)+$',
    '(a|a)*b',
    '(a|aa){1,40}b',
    '(\\w+\\s?)+$',
    '(a?){30}a{30}',
    'a*a*a*b',
    '.*.*=',
    '[a-z]+@corp',
    '\\s+$',
    'x\\w+\\w+y',
    '=\\w+\\w+y',
    '\\w{1,500}\\w{1,500}!',
    '(?=.*x)',
    '(?<=a+)b',
    '(a)\\1',
    '((){999}){999}(a|a){999}b',
    '\\p{L}+',
    '[[:alpha:]]+',
    '(?i)a',
    '[a',
  ])('%s is refused, with its line and path', (pattern) => {
    const text = `pools:\n  a:\n    namespace: ci\n    redact:\n      - ok\n      - '${pattern}'\n`;
    expect(() => parseConfig(text, 'f', { variables: {} })).toThrow(/^f:6: pools\.a\.redact\[1\]: /);
  });
});
