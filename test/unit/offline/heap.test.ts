import { expect, it, vi } from 'vitest';
import { readObjects } from '../../../offline/read-objects.ts';

import { saved } from '../../support/cases.ts';

// What Node 20 reports under --max-old-space-size=256.
vi.mock('node:v8', () => ({ getHeapStatistics: () => ({ heap_size_limit: 304 * 1024 * 1024 }) }));

const filled = (unit: string, megabytes = 6) => unit.repeat((megabytes * 1e6) / unit.length);
const yamlPod = (spec: string) => `# saved\n{ kind: Pod, metadata: { name: a }, spec: ${spec} }\n`;
const jsonPod = (spec: string) => `\n{"kind": "Pod", "metadata": {"name": "a"}, "spec": ${spec}}`;

async function specsIn(text: string): Promise<unknown[]> {
  const specs = [];
  for await (const { object } of readObjects(saved(text))) specs.push(object.spec);
  return specs;
}

it.each([
  ['a flow-style pod of short values', () => yamlPod(`[${filled('a,')}]`)],
  ['a YAML pod of short lines', () => yamlPod(filled('\n'))],
  ['a JSON pod of empty objects', () => jsonPod(`[${filled('{},')}{}]`)],
  ['a JSON pod of escapes', () => jsonPod(`"${filled('\\n', 12)}"`)],
  ['items that wait for a kind', () => `\n[${filled('{},', 2)}{}]`],
])('refuses %s, and names the remedy', async (_, write) => {
  await expect(specsIn(write())).rejects.toThrow(/at line 2 that is too large.*--max-old-space-size/);
});

it('reads a 6 MB flow-style pod of ordinary values', async () => {
  const env = Array(100_000).fill({ name: 'SOME_VARIABLE', value: 'a value of ordinary length' });
  expect(await specsIn(yamlPod(JSON.stringify(env)))).toEqual([env]);
});

it('stops at the first stray bracket', async () => {
  await expect(specsIn(`kind: Pod\nspec: ${filled(']')}`)).rejects.toThrow('not valid YAML at line 2');
});
