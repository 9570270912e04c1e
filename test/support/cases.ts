import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';

import { join } from 'node:path';
import { inject } from 'vitest';
import { type Explanation, explainFile } from '../../offline/explain-file.ts';
import type { InputLine } from '../../offline/read-objects.ts';
import type { Verdict } from '../../shared/contract.ts';
import type { Json } from '../../shared/lib/json.ts';

const CASES = join(import.meta.dirname, '../fixtures/cases');

const readLines = <T>(file: string): T[] =>
  readFileSync(file, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

type Expected = Record<string, unknown>;

/** The fields that a verdict must have, and the patterns that its words must and must not match. */
export interface Answer {
  expect: Expected;
  mentions?: string[];
  avoids?: string[];
}

export const storyFile = (story: string): string => join(CASES, 'stories', `${story}.jsonl`);
export const storyLines = (story: string) =>
  readLines<Omit<InputLine, 'at'> & { at: string }>(storyFile(story));

export const MOMENTS = readLines<Answer & { story: string; now: string; uid: string }>(
  join(CASES, 'stories-expected.jsonl'),
);
export const GITLAB_ENDINGS = readLines<(typeof MOMENTS)[number]>(join(CASES, 'gitlab-expected.jsonl'));
export const STORIES = [...new Set(MOMENTS.map(({ story }) => story))];
export const LOGS = readLines<{ id: string; exitCode: number; log: string; fault: string; telling: string }>(
  join(CASES, 'logs.jsonl'),
);
export const REPORTS = readLines<Answer & { id: string; objects: Json[]; now: string }>(
  join(CASES, 'reports.jsonl'),
);

/** The fields in which a verdict differs from what is expected. An array accepts any of its values. */
export function differences(verdict: Verdict | undefined, expected: Expected): string[] {
  const actual: Expected = { ...verdict, cause: verdict?.cause?.kind ?? null };
  return Object.entries(expected)
    .filter(([field, value]) => ![value].flat().includes(actual[field]))
    .map(([field, value]) => `${field} is ${actual[field]}, not ${value}`);
}

/** Every way in which a verdict falls short of a known answer. */
export function faults(verdict: Verdict | undefined, answer: Answer): string[] {
  const { expect, mentions = [], avoids = [] } = answer;
  const text = [verdict?.summary, verdict?.lastKnown, verdict?.hint, verdict?.risk?.message]
    .filter(Boolean)
    .join('\n');
  const says = (pattern: string) => new RegExp(pattern, 'im').test(text);
  return [
    ...differences(verdict, expect),
    ...mentions.filter((pattern) => !says(pattern)).map((pattern) => `/${pattern}/ is not in: ${text}`),
    ...avoids.filter(says).map((pattern) => `/${pattern}/ is in: ${text}`),
  ];
}

const folder = mkdtempSync(join(inject('scratch'), 'input-'));
let files = 0;

export function saved(content: string | Uint8Array): string {
  const file = join(folder, `input-${files++}`);
  writeFileSync(file, content);
  return file;
}

export const explainAt = (file: string, now: string): Promise<Explanation[]> =>
  explainFile(file, { now: Date.parse(now), container: 'runner' });

export const explainObjects = (objects: unknown[], now: string): Promise<Explanation[]> =>
  explainAt(saved(JSON.stringify(objects)), now);
