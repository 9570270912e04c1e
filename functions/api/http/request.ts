import type { APIGatewayProxyEventV2 } from 'aws-lambda';
import type { Json } from '../../../shared/lib/json.ts';
import { isObject, tryParseJson } from '../../../shared/lib/json.ts';
import { ApiError } from './problem.ts';

export const MAX_BODY_BYTES = 64 * 1024;

/** Commas separate their items, so a repeat adds to them. */
const LISTS = ['exclude', 'state', 'cause', 'decision', 'selector'];

/** The query's parameters and the body's fields, in which a name may come more than once. */
export type Given = [name: string, value: unknown][];

/** A parameter that is empty or null counts as left out. Only the raw query shows a repeat as it was sent. */
export function inputOf({ rawQueryString, body, isBase64Encoded }: APIGatewayProxyEventV2): Given {
  const given: Given = [...new URLSearchParams(rawQueryString)];
  if (body) given.push(...Object.entries(fieldsOf(Buffer.from(body, isBase64Encoded ? 'base64' : 'utf8'))));
  return given.filter(([, value]) => value !== '' && value !== null);
}

function fieldsOf(body: Buffer): Json {
  if (body.length > MAX_BODY_BYTES) throw new ApiError('body-too-large', 'A body may have 64 KB at most.');
  const fields = tryParseJson(body.toString().trim() || '{}');
  if (!isObject(fields)) throw new ApiError('invalid-request', 'The body must be a JSON object.');
  return fields;
}

/** One value for each name. A name that the route does not know is left for its schema to judge. */
export function mergeRepeats(given: Given, known: string[]): Record<string, unknown> {
  const merged = new Map<string, unknown>();
  for (const [name, value] of given) {
    const earlier = merged.get(name);
    if (earlier === undefined || !known.includes(name)) merged.set(name, value);
    else if (LISTS.includes(name)) merged.set(name, joined([earlier, value].flat()));
    else if (typeof value !== 'object' && String(value) === earlier) merged.set(name, value);
    else throw new ApiError('invalid-request', `${name}: expected one value, but it was given several.`);
  }
  return Object.fromEntries(merged);
}

const joined = (items: unknown[]) =>
  items.every((item) => typeof item === 'string') ? items.join(',') : items;
