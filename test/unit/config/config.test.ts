import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Ajv from 'ajv/dist/2020.js';
import fc from 'fast-check';
import { load } from 'js-yaml';
import { describe, expect, test } from 'vitest';
import { configJsonSchema } from '../../../shared/config/issues.ts';
import { loadConfig, parseConfig } from '../../../shared/config/load.ts';
import { matches, parseSelector } from '../../../shared/domain/labels/selector.ts';
import { poolFor } from '../../../shared/domain/settings/pools.ts';
import { UsageError } from '../../../shared/lib/errors.ts';
import { formatDuration, parseDuration } from '../../../shared/lib/time.ts';
import { temporaryFolder } from '../../support/cli.ts';
import { ROOT } from '../../support/tools.ts';

const EXAMPLE = readFileSync(join(ROOT, 'examples/podvigil.yaml'), 'utf8');
const variables = {
  SLACK_URL: 'https://hooks.example.com/s3cr3t\n',
  PORT: '8080',
  TRICK: 'x\nreap: {mode: on}',
};
const read = (text) => parseConfig(text, 'podvigil.yaml', { variables });
const pool = (lines) => `pools:\n  ci:\n    namespace: ci\n${lines.map((line) => `    ${line}\n`).join('')}`;

describe('the config', () => {
  test('has the defaults of the contract', () => {
    expect(read(`${pool([])}alerts: [{ name: a, type: pagerduty, routingKey: k }]`)).toMatchObject({
      cluster: 'default',
      historyFor: 7 * 86_400_000,
      pools: [
        {
          logTail: 1000,
          startTimeout: 600_000,
          lostAfter: 300_000,
          maxLeasesPerPod: null,
          protect: false,
          reap: {
            mode: 'dry-run',
            failedAfter: 300_000,
            succeededAfter: 'never',
            stuckAfter: 'never',
            force: false,
          },
        },
      ],
      reaper: { maxPerMinute: 120, pauseAboveNotReadyNodes: 20 },
      alerts: [
        {
          per: 'incident',
          groupWait: 10_000,
          minCount: 1,
          logTail: false,
          causes: expect.not.arrayContaining(['exit-error']),
        },
      ],
    });
  });

  test('fills in presets and variables, and a variable cannot change its structure', () => {
    const config = read(EXAMPLE);
    expect(config.pools[2]).toMatchObject({
      selectorText: 'app.kubernetes.io/name=tf-runner',
      containers: ['tf-runner'],
      port: 30000,
      reap: { mode: 'on', failedAfter: 0 },
    });
    expect(config.alerts[0].url).toBe('https://hooks.example.com/s3cr3t');
    expect(read(pool(['port: ${PORT}', 'container: ${TRICK}', '# ${UNSET}'])).pools[0]).toMatchObject({
      port: 8080,
      reap: { mode: 'dry-run' },
    });
  });

  test('gives a pod to the first pool that matches, in the order of the file', () => {
    const { pools } = read('pools:\n  gpu: { namespace: "*", selector: gpu }\n  2024: { namespace: ci }');
    expect([{ gpu: '' }, {}].map((labels) => poolFor(pools, 'ci', labels).name)).toEqual(['gpu', '2024']);
  });

  test.each([
    [pool(['selecter: a=b']), 'podvigil.yaml:4: pools.ci.selecter: unknown key; did you mean "selector"?'],
    [
      pool(['reap:', '  mode: dryrun']),
      'podvigil.yaml:5: pools.ci.reap.mode: "dryrun" is not valid; did you mean "dry-run"?',
    ],
    [pool(['reap: { mode: on }']), 'podvigil.yaml:4: pools.ci.reap.mode: "on" needs a selector'],
    [pool(['preset: buildx', 'reap: { mode: on }']), 'needs a selector'],
    [pool(['selector: " "', 'reap: { mode: on }']), 'needs a selector'],
    [pool(['selector:', 'reap: { mode: on }']), 'pools.ci.selector: expected text'],
    [pool(['lostAfter: 5']), 'podvigil.yaml:4: pools.ci.lostAfter: expected a duration'],
    [pool(['selector: a in b']), 'cannot read "a in b" as a label selector'],
    [pool(['container: ${UNSET}']), 'podvigil.yaml:4: container: the variable UNSET is not set'],
    [pool(['namespace: again']), 'podvigil.yaml:4: duplicated mapping key'],
    [pool(['selector: { matchLabels: { a: b } }']), ':4: pools.ci.selector: expected text as for kubectl -l'],
    ['```yaml\npools: {}\n```', 'podvigil.yaml:1: a Markdown fence'],
    ['pools:\n\u00a0\u00a0ci: { namespace: ci }', 'podvigil.yaml:2: a non-breaking space'],
    [pool(['port:\u00a01']), 'podvigil.yaml:4: a non-breaking space'],
    [pool(['container: main\u00a0']), 'podvigil.yaml:4: a non-breaking space'],
    [
      `${pool([])}alerts:\n  - { name: a, type: slack, url: "http://h", namespaces: [ci, cj] }`,
      'podvigil.yaml:5: alerts[0].namespaces[1]: no pool covers',
    ],
    [
      `${pool([])}  ml: { namespace: "*" }\nalerts: [{ name: a, type: slack, url: "http://h", pools: [ci], namespaces: [ml] }]`,
      'podvigil.yaml:5: alerts[0].namespaces[0]',
    ],
    ['&a\npools: *a', '100 levels'],
    ['pools:\n  ci: { selector: a }', 'podvigil.yaml:2: pools.ci.namespace: this is required'],
    ['pools:\n  ci:\n    namespace: *\n', 'put quotes around'],
    [
      `${pool([])}alerts:\n  - { name: a, type: slack }`,
      'podvigil.yaml:5: alerts[0].url: a slack sink needs this',
    ],
    [
      `${pool([])}alerts:\n  - { name: a, type: slack, url: "http://h", pools: [cj] }`,
      'alerts[0].pools[0]: "cj" is not valid; did you mean "ci"?',
    ],
    [`${pool([])}---\ncluster: b`, 'a second YAML document'],
    ['# nothing\n', 'is empty'],
    [
      `a: &a [x,x,x,x,x,x,x,x,x]\n${[...'bcdefghi'].map((name, i) => `${name}: &${name} [${`*${'abcdefgh'[i]},`.repeat(9)}]`).join('\n')}`,
      'alias',
    ],
  ])('refuses %j', (text, words) => {
    expect(() => read(text)).toThrow(UsageError);
    expect(() => read(text)).toThrow(words);
  });

  const many = (count, write) => Array.from({ length: count }, (_, index) => write(index)).join('');
  test.each([
    ['nested lists', `a: ${'['.repeat(200_000)}${']'.repeat(200_000)}`, ':4: nesting exceeded'],
    ['nested maps', `a: ${'{a: '.repeat(80_000)}`, ':4: nesting exceeded'],
    ['nested dashes', `a:\n${'- '.repeat(200_000)}`, ':5: nesting exceeded'],
    ['values', `a: [${'a,'.repeat(500_000)}]`, 'limit of 200000 values'],
    ['aliases', `a: [&a ${'a'.repeat(100_000)}${',*a'.repeat(200)}]`, 'limit of 16 MB'],
    ['stray brackets', `a: ${']'.repeat(1_000_000)}`, 'podvigil.yaml:4: '],
    ['unknown keys', many(20_000, (n) => `k${n}: 1\n`), /^(podvigil.yaml:\d+: k\d+: unknown key.*\n?){20}$/],
  ])('refuses a flood of %s', (_, text, words) => {
    expect(() => read(pool([]) + text)).toThrow(words);
  });

  test('refuses an incident sink whose states leave it nothing to hear', () => {
    const sink = (more) =>
      read(`${pool([])}alerts:\n  - { name: a, type: slack, url: "http://h", ${more} }\n`);
    expect(() => sink('states: [ready, starting]')).toThrow('add per: pod');
    for (const more of [
      'states: [ready], per: pod',
      'states: [ready], self: true',
      'states: [ready, failed]',
    ])
      expect(sink(more).alerts).toHaveLength(1);
  });

  test('reads 3,000 pools that share settings by two merge keys', () => {
    const first = 'pools:\n  a: &a { namespace: ci }\n  b: { <<: &b { port: 1 }, <<: *a }\n';
    const { pools } = read(first + many(2998, (n) => `  p${n}:\n    namespace: n${n}\n    selector: a=b\n`));
    expect([pools.length, pools[1].port]).toEqual([3000, 1]);
  });

  test.each(['url: ftp://s3cr3t', 'url: "http://h", secret: s3cr3t', 'url: "http://s3cr3t'])(
    'never quotes a secret: %s',
    (settings) => {
      expect(() => read(`${pool([])}alerts:\n  - { name: a, type: webhook, ${settings} }`)).toThrow(
        /^podvigil.yaml:\d(?!.*s3cr3t)/s,
      );
    },
  );

  test.each([
    ['CRLF and a BOM', (text) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`)],
    ['UTF-16', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
    ['big-endian UTF-16', (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16()],
    ['document marks and an empty section', (text) => `---\n${text}reaper:\n  # maxPerMinute: 1\n---\n`],
    ['a bracket closed in line with its key', (text) => text.replace(/\[(ml.*)\]/, '[\n      $1,\n    ]')],
    ['a comment in Windows-1252', (text) => Buffer.from(`# Équipe\u00a0A\n${text}`, 'latin1')],
    ['JSON', (text) => JSON.stringify(load(text), null, '\t')],
  ])('reads the same with %s', (_, save) => {
    const file = join(temporaryFolder(), 'podvigil.yaml');
    writeFileSync(file, save(EXAMPLE));
    expect(loadConfig(file, { variables })).toEqual(read(EXAMPLE));
  });

  test('refuses a value that is not UTF-8, with its line', () => {
    const file = join(temporaryFolder(), 'podvigil.yaml');
    writeFileSync(file, pool(['team: Équipe\u00a0A']));
    expect(loadConfig(file, { variables }).pools[0].team).toBe('Équipe\u00a0A');
    writeFileSync(file, pool(['team: Équipe']), 'latin1');
    expect(() => loadConfig(file, { variables })).toThrow(/:4: team: .*UTF-8/);
  });

  test("takes a rule's exit code from a variable, and a list whose lines are all commented out", () => {
    const rule = ['rules:', '  - exitCode: ${CODE}', '    retryable: ${AGAIN}', '    summary: It is busy.'];
    const typed = parseConfig(pool(rule), 'f', { variables: { CODE: '75', AGAIN: 'true' } });
    expect(typed).toEqual(read(pool(rule).replace('${CODE}', '75').replace('${AGAIN}', 'true')));
    expect(read(pool(['rules:', 'redact:', '# - x', 'job:']))).toEqual(read(pool([])));
  });

  test("for a bundle, only a sink's secrets stay unread", () => {
    const text = `${pool(['job: { url: "https://ci:${PORT}" }'])}alerts: [{ name: a, type: slack, url: "\${UNSET}" }]`;
    expect(parseConfig(text, 'f', { variables, deferSecrets: true })).toMatchObject({
      pools: [{ job: { url: 'https://ci:8080' } }],
      alerts: [{ url: '${UNSET}' }],
    });
  });

  test('podvigil.schema.json is what the validator generates; `npx vitest run test/unit/config -u` renews it', async () => {
    await expect(`${JSON.stringify(configJsonSchema(), null, 2)}\n`).toMatchFileSnapshot(
      join(ROOT, 'podvigil.schema.json'),
    );
    const validate = new Ajv({ strict: false, validateFormats: false }).compile(configJsonSchema());
    expect([EXAMPLE, pool(['selecter: a'])].map((text) => validate(load(text)))).toEqual([true, false]);
  });
});

describe('selectors and durations', () => {
  test.each([
    ['app=ci', true],
    ['app==ci, tier', true],
    ['app!=ci', false],
    ['os!=linux', true],
    ['app in (cd, ci),!os', true],
    ['app notin (ci)', false],
    ['os notin (linux)', true],
    ['tier>1', true],
    ['tier<2', false],
    ['example.com/empty=', true],
    ['constructor', false],
    ['', true],
  ])('%s', (text, expected) => {
    expect(matches(parseSelector(text), { app: 'ci', tier: '2', 'example.com/empty': '' })).toBe(expected);
  });

  test('any text is either a selector or a clear error', () => {
    fc.assert(
      fc.property(fc.string({ unit: fc.constantFrom(...'ab=!,() in<1/') }), (text) => {
        try {
          expect(matches(parseSelector(text), {})).toBeTypeOf('boolean');
        } catch (error) {
          expect(error).toBeInstanceOf(UsageError);
        }
      }),
      { seed: 1, numRuns: 500 },
    );
  });

  test('durations read and print', () => {
    expect(['90s', '1h30m', '7d', '0', '250ms', '5', '-1s', '1 h', ''].map(parseDuration)).toEqual([
      90_000,
      5_400_000,
      604_800_000,
      0,
      250,
      undefined,
      undefined,
      undefined,
      undefined,
    ]);
    expect([90_000, 5_400_000, 0].map(formatDuration)).toEqual(['1m30s', '1h30m', '0s']);
  });
});
