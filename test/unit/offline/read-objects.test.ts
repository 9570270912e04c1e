import { truncateSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { dump } from 'js-yaml';
import { describe, expect, it, vi } from 'vitest';
import { Cursor } from '../../../offline/cursor.ts';
import { MAX_BYTES, MAX_OBJECT_LENGTH } from '../../../offline/limits.ts';
import { readJson } from '../../../offline/read-json.ts';
import { type InputLine, readObjects } from '../../../offline/read-objects.ts';
import { readValues } from '../../../offline/read-values.ts';
import { UsageError } from '../../../shared/lib/errors.ts';
import { STORIES, saved, storyLines } from '../../support/cases.ts';

const AWKWARD = 'a "quoted" }] \\ // # é 🙂\n- items: [\n---\n';
const pod = (name: string) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name },
  status: { message: AWKWARD },
});
const PODS = [pod('a'), pod('b')];
const list = (items: unknown[]) => ({ apiVersion: 'v1', items, kind: 'List' });
const pretty = (value: unknown) => JSON.stringify(value, null, 4);
const yaml = (value: unknown) => dump(value, { seqNoIndent: true, noRefs: true });
const JSON_LIST = pretty(list(PODS));
const YAML_LIST = yaml(list(PODS));
const kindless = PODS.map(({ kind: _, ...rest }) => rest);
const utf16 = (text: string) => Buffer.from(text, 'utf16le');

async function all<T>(items: AsyncIterable<T>): Promise<T[]> {
  const found: T[] = [];
  for await (const item of items) found.push(item);
  return found;
}
const read = (content: string | Uint8Array) => all(readObjects(saved(content)));
const objectsOf = (lines: InputLine[]) => lines.map(({ object }) => object);

describe('files as people save them', () => {
  const texts = [
    ['a JSON List', JSON_LIST],
    ['a YAML List', YAML_LIST],
    ['a YAML List with indented items', dump(list(PODS))],
    ['a PodList', pretty({ kind: 'PodList', items: kindless })],
    ['a PodList with its kind last', pretty({ items: kindless, kind: 'PodList' })],
    ['a List of Lists', pretty(list([list([pod('a')]), list([]), list([pod('b')])]))],
    ['a bare array', pretty(PODS)],
    ['a bare YAML sequence', yaml(PODS)],
    ['concatenated JSON', PODS.map(pretty).join('')],
    ['JSON Lines', `${PODS.map((each) => JSON.stringify(each)).join('\n\n')}\n`],
    ['JSON documents parted by dashes', `---\n${PODS.map(pretty).join('\n---\n')}`],
    [
      'JSON with comments and last commas',
      `# saved\n// by "me\n${JSON_LIST.replace('"List"', '"List", /* ] */').replace('"items": [', '"items": [ // {')}`,
    ],
    ['JSON copied from a web page', JSON_LIST.replace(/^ +|(?<=":) /gm, '\u00a0')],
    ['YAML documents, some empty', `%YAML 1.2\n---\n# one\n${PODS.map(yaml).join('...\n---\n---\n')}---\n`],
    ['YAML appended with no dashes', PODS.map(yaml).join('')],
    ['YAML indented as a whole', YAML_LIST.replace(/^(?=.)/gm, '    ')],
    ['YAML with anchors', dump(list(PODS.map((each) => ({ ...each, status: PODS[0]?.status }))))],
    ['KYAML', `---\n${dump(list(PODS), { flowLevel: 0 })}`],
    [
      'a watch stream',
      [...PODS.map((object) => ({ type: 'ADDED', object })), { type: 'BOOKMARK', object: { kind: 'Pod' } }]
        .map(pretty)
        .join('\n'),
    ],
    ['two files joined, each with a byte-order mark', PODS.map((each) => `\ufeff${pretty(each)}`).join('')],
  ];
  it.each(texts)('%s', async (_, text) => {
    for (const content of [text, text.replaceAll('\n', '\r\n')])
      expect(objectsOf(await read(content))).toEqual(PODS);
  });

  it("reads PowerShell's UTF-16 from standard input", async () => {
    const bytes = [...utf16(`\ufeff${YAML_LIST}`)].map((byte) => Buffer.of(byte));
    const stdin = vi.spyOn(process, 'stdin', 'get').mockReturnValue(Readable.from(bytes));
    expect(objectsOf(await all(readObjects('-')).finally(() => stdin.mockRestore()))).toEqual(PODS);
  });

  it('reads edited JSON', () => {
    const value = { a: [true, -1.5e3, null, AWKWARD], items: 'é' };
    const text = `{"items": [ # "]
      {"a": [true# }
      ,\u00a0-1.5e3, /* " */ null, ${JSON.stringify(AWKWARD)},], // {
      "items": "\\u00e9",},
    ]}\n---\n{} # end`;
    expect([...readJson(text, 1)]).toEqual([
      { part: 'item', value, line: 2 },
      { part: 'document', value: { items: [] }, line: 1 },
      { part: 'document', value: {}, line: 7 },
    ]);
  });

  it('reads the recorded objects from YAML as from JSON', async () => {
    const objects = STORIES.flatMap((story) => storyLines(story).slice(-4)).map(({ object }) => object);
    expect(objectsOf(await read(yaml(list(objects))))).toEqual(objects);
  });

  it('keeps the type and time of a recording', async () => {
    const line = { at: '2026-03-01T11:00:00+01:00', type: 'DELETED', object: pod('a') };
    expect(await read(JSON.stringify(line))).toEqual([{ ...line, at: Date.UTC(2026, 2, 1, 10) }]);
  });

  it.each([pretty(list([])), yaml(list([])), '[]'])('finds nothing in an empty list', async (text) => {
    expect(await read(text)).toEqual([]);
  });

  it.each([
    ['JSON', pretty],
    ['YAML', yaml],
  ])('hands over the items of a long %s List before it ends', async (_, write) => {
    const many = Array.from({ length: 3000 }, (_, index) => pod(`p${index}`));
    const text = write(list(many));
    const values = [...readValues(new Cursor(text), false)];
    expect(values.filter(({ part }) => part === 'item').length).toBeGreaterThan(many.length / 2);
    expect(objectsOf(await read(text))).toEqual(many);
  });
});

describe('wrong input', () => {
  const bomb = Array.from(
    { length: 12 },
    (_, n) => `k${n}: &k${n} [${Array(9).fill(n ? `*k${n - 1}` : 'x')}]`,
  ).join('\n');
  it.each<[string, string | Uint8Array, RegExp]>([
    ['nothing', '', /is empty/],
    ['only comments', '\n# hunter2\n---\n', /is empty/],
    ['a table', 'NAME      READY   STATUS\nhunter2   1/1     Running\n', /kubectl table.*-o json/],
    ['a table of Events', utf16('\ufeffLAST SEEN   TYPE     REASON\r\n'), /kubectl table/],
    ['a table with no header', 'hunter2   1/1     Running\n', /kubectl table/],
    ['describe', 'Name:         hunter2\nNamespace:    ci\n', /kubectl describe.*-o json/],
    ["kubectl's error", 'Error from server (Forbidden): hunter2', /error from kubectl/],
    ["the API server's error", '{"kind":"Status","message":"hunter2"}', /error from the API server/],
    ['JSON cut inside an item', JSON_LIST.slice(0, 120), /cut off.*line 4/],
    ['JSON cut between items', `{"items":[${JSON.stringify(pod('a'))},`, /cut off/],
    ['YAML cut before the kind of its List', YAML_LIST.replace('kind: List\n', ''), /cut off/],
    ['YAML cut inside a string', 'kind: Pod\nmetadata:\n  name: "hunter2', /cut off.*line 3/],
    ['YAML cut before the name', 'apiVersion: v1\nkind: Pod\nmetadata:\n', /cut off/],
    [
      'a YAML pod cut before its phase',
      'kind: Pod\nmetadata:\n  name: a\n  resourceVersion: "7"\nspec:\n',
      /cut off/,
    ],
    ["Python's keys", '{"api_version":"v1","kind":"Pod","metadata":{"name":"a"}}', /snake_case/],
    [
      'a rewritten date',
      '{"kind":"Pod","metadata":{"name":"a","deletionTimestamp":"3/1/2026 10:00"}}',
      /ISO 8601/,
    ],
    ['broken JSON', '{\n"kind": "Pod",\n"a" "hunter2\\u001b"\n}', /not valid JSON.*line 3/],
    ['JSON that was wrapped', '{\n"a": "hunter2\nb"}', /wrapped at line 2/],
    ['JSON that V8 would quote', '{"a": hunter2\u001b[2J]}', /not valid JSON/],
    ['text between objects', `${JSON.stringify(pod('a'))}\nhunter2\n`, /other than a JSON object at line 2/],
    ['broken YAML', 'kind: Pod\na:\n  b: hunter2: \u001b\n  c: 1\n', /not valid YAML at line 3/],
    ['prose', 'hunter2 is my password', /not a Kubernetes object/],
    ['other JSON', '{"password":"hunter2"}', /not a Kubernetes object/],
    [
      'a time with no zone',
      JSON.stringify({ at: '2026-03-01 10:00', type: 'ADDED', object: pod('a') }),
      /"at" at line 1/,
    ],
    ['gzip', gzipSync(JSON_LIST), /not a Kubernetes object/],
    ['a binary', Uint8Array.of(0x7f, 0x45, 0, 0, 0), /not a Kubernetes object/],
    ['deep JSON', '['.repeat(100_000), /limit of 100 levels/],
    ['deep YAML', `a: ${'['.repeat(100_000)}`, /limit of 100 levels/],
    ['a List that holds itself', '&a\nitems: [*a]', /limit of/],
    ['an alias bomb', bomb, /aliases/],
    ['a non-breaking space', YAML_LIST.replace(': ', ':\u00a0'), /non-breaking spaces/],
    ['an unknown tag', 'kind: Pod\na: !hunter2 b\nc: 1', /not valid YAML at line 2 \(unknown scalar tag\)/],
    ['an unknown alias', 'kind: Pod\na: *hunter2\nc: 1', /not valid YAML at line 2/],
    ['a huge JSON object', `{"a":"${'x'.repeat(MAX_OBJECT_LENGTH)}"}`, /limit of 16 MiB/],
    ['a huge YAML line', `a: ${'x'.repeat(MAX_OBJECT_LENGTH)}`, /limit of 16 MiB/],
  ])('%s', async (_, content, message) => {
    const error = await read(content).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(UsageError);
    expect(error.message).toMatch(message);
    expect(error.message).not.toMatch(/hunter2|\p{Cc}/u);
  });

  it('counts lines past the items that it has let go', async () => {
    const text = yaml(list(Array.from({ length: 3000 }, () => pod('a')))).replace(
      'kind: List',
      '- a: b: c\nkind: List',
    );
    const line = text.split('\n').indexOf('- a: b: c') + 1;
    await expect(read(text)).rejects.toThrow(`at line ${line} `);
  });

  it('names a path that cannot be read', async () => {
    await expect(all(readObjects('/nonexistent/pods.json'))).rejects.toThrow(
      '/nonexistent/pods.json does not exist',
    );
    await expect(all(readObjects(tmpdir()))).rejects.toThrow('is a folder');
  });

  it('refuses a file over the limit by its size', async () => {
    const file = saved('{');
    truncateSync(file, MAX_BYTES + 1);
    await expect(all(readObjects(file))).rejects.toThrow('limit of 500 MiB');
  });
});
