import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { runInNewContext } from 'node:vm';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { parseConfig } from '../../../shared/config/load.ts';
import { message } from '../../../shared/domain/facts/project-common.ts';
import { projectPod } from '../../../shared/domain/facts/project-pod.ts';
import { observeOwner } from '../../../shared/domain/owners/kinds/all.ts';
import { MASK, maskedTail, maskSecrets } from '../../../shared/domain/secrets/mask.ts';
import { maskStored } from '../../../shared/domain/secrets/stored.ts';
import { sentence } from '../../../shared/domain/verdict/causes/finding.ts';
import { patternProblem } from '../../../shared/lib/patterns.ts';
import { abridge, truncate } from '../../../shared/lib/text.ts';
import { explainObjects } from '../../support/cases.ts';
import { status } from '../../support/kubelet.ts';
import { HARMLESS, LEAKS } from '../../support/secrets.ts';

const filler = (length) => 'Ab3'.repeat(length).slice(0, length);
const GITHUB = ['ghp', filler(36)].join('_');
const marker = (kind) => ['-----', kind, ' RSA PRIVATE', ' KEY-----'].join('');
const KEY = [marker('BEGIN'), filler(64), filler(64), filler(64), 'Ab3=', marker('END')];

const FIXTURES = join(import.meta.dirname, '../../fixtures');
const linesOf = (file) => readFileSync(file, 'utf8').trim().split('\n');
const withSecrets = (leak) => leak.replace(/[«»]/g, '');

describe('masking', () => {
  test.each(LEAKS)('%s', (leak) => {
    const masked = leak.replace(/«[^»]*»/g, MASK);
    expect(maskSecrets(withSecrets(leak))).toBe(masked);
    expect(maskSecrets(masked)).toBe(masked);
  });

  test.each(HARMLESS)('%s stays', (text) => expect(maskSecrets(text)).toBe(text));

  test('no text of any recorded case is changed', () => {
    const texts = new Set<string>();
    const note = (_, value) => (typeof value === 'string' && texts.add(value) ? undefined : value);
    for (const file of readdirSync(join(FIXTURES, 'cases'), { recursive: true }).map(String)) {
      const path = join(FIXTURES, 'cases', file);
      if (file.startsWith('pasted/')) texts.add(readFileSync(path, 'utf8'));
      else if (file.endsWith('.jsonl')) for (const line of linesOf(path)) JSON.parse(line, note);
    }
    expect(texts.size).toBeGreaterThan(3000);
    expect([...texts].filter((text) => maskSecrets(text) !== text)).toEqual([]);
  });

  test('masking twice changes nothing more', () => {
    const lines = fc.array(fc.constantFrom(...LEAKS.map(withSecrets), ...HARMLESS), { maxLength: 6 });
    const property = fc.property(lines, (some) => {
      const once = maskSecrets(some.join('\n'), ['d[a-z]{3}d']);
      expect(maskSecrets(once, ['d[a-z]{3}d'])).toBe(once);
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });

  test.each(['token:', 'password="', 'key', '\\', '://a', 'curl -u ', 'mysql ', 'eyJ', ' ', marker('END')])(
    'a flood of %j does not run away',
    (piece) => {
      const work = () => maskSecrets(`${piece.repeat(200_000 / piece.length)}\nDB_PASSWORD=hunter`);
      expect(runInNewContext('work()', { work }, { timeout: 10_000 })).not.toContain('hunter');
    },
  );

  test.each(['', '#7 0.412 ', '2026-01-02T03:04:05Z stderr F '])(
    'a PGP key with no end, after %j',
    (prefix) => {
      const begin = marker('BEGIN').replace('RSA PRIVATE KEY', 'PGP PRIVATE KEY BLOCK');
      const lines = [begin, 'Version: GnuPG v2', '', filler(64), filler(12), '=Ab3A', 'Killed'];
      expect(maskSecrets(lines.map((line) => prefix + line).join('\n'))).toBe(
        `${prefix}${MASK}\n${prefix}Killed`,
      );
    },
  );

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

describe('on the way in', () => {
  const SECRET = 'Zq9'.repeat(12);
  const { pools } = parseConfig(
    `pools: { a: { namespace: ci, redact: ['acme_\\w+'], job: { name: '{annotations.title}', url: '{annotations.link}' } } }`,
    'f',
    { variables: {} },
  );

  test('a long message is masked before it is cut', () => {
    for (let length = 200; length < 600; length += 7)
      for (const [head, tail] of [
        [length, 9000],
        [9000, length],
      ])
        expect(message(`${'x'.repeat(head)} DB_PASSWORD=${SECRET} ${'x'.repeat(tail)}`, [])).not.toMatch(
          /[Zq9]/,
        );
  });

  test("an annotation is masked, a link with a secret stays behind, and another namespace's patterns do not apply", () => {
    const annotations = { title: 'deploy acme_1', link: `https://ci.example/1?token=${SECRET}` };
    const projected = (namespace) => projectPod({ metadata: { namespace, annotations } }, pools).annotations;
    expect([projected('ci'), projected('other')]).toEqual([
      { title: `deploy ${MASK}` },
      { title: 'deploy acme_1' },
    ]);
  });

  test.each(['Job', 'Workload', 'EphemeralRunner'])('what a %s says is masked', (kind) => {
    const text = `acme_1 --token ${SECRET}`;
    const raw = {
      metadata: { namespace: 'ci', name: 'a', ownerReferences: [{ kind: 'Job', name: 'a' }] },
      spec: { template: { metadata: { annotations: { title: text } } } },
      status: {
        conditions: ['Failed', 'Evicted'].map((type) => ({ type, status: 'True', message: text })),
        admissionChecks: [{ name: 'a', message: text }],
        jobId: 1,
        jobDisplayName: text,
      },
    };
    const observed = JSON.stringify(observeOwner(kind, raw, { epoch: 0, rv: '1', at: 0 }, pools));
    expect(observed).toContain(`${MASK} --token ${MASK}`);
    expect(observed).not.toMatch(/acme_|Zq9/);
  });

  test('a file is explained without its secrets', async () => {
    const failed = status.failed({ message: `login failed: DB_PASSWORD=${SECRET}` });
    const pod = { kind: 'Pod', metadata: { name: 'a' }, spec: { restartPolicy: 'Never' }, status: failed };
    const explained = JSON.stringify(await explainObjects([pod], new Date().toISOString()));
    expect(explained).toContain(`login failed: DB_PASSWORD=${MASK}`);
    expect(explained).not.toContain('Zq9');
  });
});

describe('what was stored', () => {
  test("a release's sample, which has no secret, stays as it is", () => {
    const { answers } = JSON.parse(readFileSync(join(FIXTURES, 'format-1/expected.json'), 'utf8'));
    expect(maskStored(answers)).toEqual(answers);
  });

  test('text is masked at any depth, and names and labels are not', () => {
    const record = (text) => ({
      facts: { name: GITHUB, labels: { team: GITHUB }, events: [{ message: text, at: 1 }] },
      notices: [{ verdict: { summary: sentence('Failed', text), hint: null, job: { name: text } } }],
    });
    expect(maskStored(record('DB_PASSWORD=hunter'))).toEqual(record(`DB_PASSWORD=${MASK}`));
  });

  test.each([
    `https://oauth2:${'Zq9'.repeat(9)}@git.example/a`,
    `DB_PASSWORD=${'Zq9'.repeat(9)}`,
    `ghp_${'Zq9'.repeat(12)}`,
  ])('wherever a quote of %s was cut, no more than five characters of the secret are left', (secret) => {
    const text = `cannot log in to the server with ${secret} as it has run out`;
    for (let max = 10; max < text.length; max++)
      for (const cut of [abridge, truncate]) {
        const once = maskStored({ summary: cut(text, max) });
        expect(once.summary).not.toMatch(/[Zq9]{6}/);
        expect(maskStored(once)).toEqual(once);
      }
  });
});

describe("a pool's patterns", () => {
  test.each(['(?<=token=")[^"]+(?=")', '[a-z]+@corp', '(\\w+-)+', '(a)\\1', '\\\\p', '[(?i)]', '(?:a)'])(
    '%s passes',
    (pattern) => expect(patternProblem(pattern)).toBeUndefined(),
  );

  test.each([
    '\\p{L}+',
    '[\\p{L}]',
    '[[:alpha:]]+',
    '[_[:alpha:]]',
    '\\Aa',
    'a\\Kb',
    '(?i)a',
    '(?i:a)',
    '[a',
  ])('%s is refused, with its line and path', (pattern) => {
    const text = `pools:\n  a:\n    namespace: ci\n    redact:\n      - ok\n      - '${pattern}'\n`;
    expect(() => parseConfig(text, 'f', { variables: {} })).toThrow(/^f:6: pools\.a\.redact\[1\]: /);
  });

  test('quick ones never run out of time, however many texts they read', () => {
    for (let i = 0; i < 300; i++) expect(maskSecrets(`${i} acme_1`, ['acme_\\w+'])).toBe(`${i} ${MASK}`);
  });

  test('one that runs away hides the text whole, is then rested, and comes back', () => {
    const [patterns, slow] = [['(a+)+$'], `${'a'.repeat(60)}!`];
    expect(maskedTail(slow, 1, patterns)).toBeUndefined();
    expect(maskSecrets('ok', patterns)).toBe('ok');
    // At a quarter of a second each, these would outlast the test.
    for (let i = 0; i < 2000; i++) expect(maskSecrets(slow + i, patterns)).toBe(MASK);
    expect(maskSecrets('ok', ['other'])).toBe('ok');

    const later = vi.spyOn(performance, 'now').mockReturnValue(performance.now() + 60_000);
    onTestFinished(() => later.mockRestore());
    expect(maskSecrets('ok aa', patterns)).toBe(`ok ${MASK}`);
  });
});
