import * as z from 'zod';
import { isObject } from '../lib/json.ts';
import { nearest, oneLine, truncate } from '../lib/text.ts';
import { configSchema } from './schema.ts';

export type Path = readonly PropertyKey[];

export const MAX_PROBLEMS = 20;
const TYPE_NAMES: Record<string, string> = {
  object: 'a map of settings',
  record: 'a map of names',
  array: 'a list',
  string: 'text',
  int: 'a whole number',
  number: 'a number',
  boolean: 'true or false',
};

/** Puts the schema's complaints in the operator's words, with the nearest valid name where one was mistyped. */
export function describeIssues(issues: z.core.$ZodIssue[], input: unknown): { path: Path; text: string }[] {
  const at = (path: Path, message: string) => ({ path, text: oneLine(`${formatPath(path)}: ${message}`) });
  const problems = firstIssues(issues).flatMap((issue) => {
    const { path } = issue;
    if (issue.code === 'unrecognized_keys') {
      return issue.keys.map((key) =>
        at([...path, key], `unknown key; did you mean "${nearest(key, keysAt(path))}"?`),
      );
    }
    return at(path, describe(issue, valueAt(input, path)));
  });
  return problems.slice(0, MAX_PROBLEMS);
}

/** Only the first problems are shown, and looking for the nearest name to each of thousands is slow. */
const firstIssues = (issues: z.core.$ZodIssue[]) =>
  issues
    .slice(0, MAX_PROBLEMS)
    .map((issue) =>
      issue.code === 'unrecognized_keys' ? { ...issue, keys: issue.keys.slice(0, MAX_PROBLEMS) } : issue,
    );

function describe(issue: z.core.$ZodIssue, value: unknown): string {
  if (value === undefined && issue.code !== 'custom') return 'this is required';
  if (issue.code === 'invalid_type' && issue.path.at(-1) === 'selector' && isObject(value))
    return 'expected text as for kubectl -l, such as "app=runner,tier in (a, b)", and not matchLabels or another map';
  switch (issue.code) {
    case 'invalid_value': {
      const names = issue.values.map(String);
      // YAML 1.1 tools rewrite on and off as booleans.
      const word = typeof value === 'boolean' ? (value ? 'on' : 'off') : truncate(String(value), 40);
      return `${JSON.stringify(typeof value === 'string' ? word : value)} is not valid; did you mean "${nearest(word, names)}"? One of: ${names.join(', ')}`;
    }
    case 'invalid_type':
      return issue.message.startsWith('expected')
        ? issue.message
        : `expected ${TYPE_NAMES[issue.expected] ?? issue.expected}`;
    case 'invalid_key':
      return issue.issues[0]?.message ?? issue.message;
    default:
      return issue.message;
  }
}

const formatPath = (path: Path) =>
  path
    .map((step) => (typeof step === 'number' ? `[${step}]` : `.${String(step)}`))
    .join('')
    .slice(1) || 'the config';

const valueAt = (input: unknown, path: Path) =>
  path.reduce<unknown>(
    (value, step) => (typeof value === 'object' && value !== null ? Reflect.get(value, step) : undefined),
    input,
  );

export const configJsonSchema = () => z.toJSONSchema(configSchema, { io: 'input' });

function keysAt(path: Path): string[] {
  const child = (schema: unknown, step: PropertyKey) =>
    valueAt(schema, ['properties', step]) ??
    valueAt(schema, ['items']) ??
    valueAt(schema, ['additionalProperties']);
  return Object.keys(valueAt(path.reduce(child, configJsonSchema()), ['properties']) ?? {});
}
