import { parseTime } from './time.ts';

/** Readers for JSON of unknown shape. A missing or mistyped field reads as absent. */

export type Json = Readonly<Record<string, unknown>>;

const EMPTY: Json = {};

export const isObject = (value: unknown): value is Json =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const object = (value: unknown): Json => (isObject(value) ? value : EMPTY);

/** Undefined for text that is not JSON. The parser's own message is dropped, since it quotes what may be a secret. */
export function tryParseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export const array = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

export const objects = (value: unknown): Json[] => array(value).filter(isObject);

export const string = (value: unknown): string | undefined =>
  typeof value === 'string' && value !== '' ? value : undefined;

export const strings = (value: unknown): string[] => array(value).filter((item) => typeof item === 'string');

/** Kubernetes' counts and codes are 32-bit; anything larger would overflow a date. */
export const integer = (value: unknown): number | undefined =>
  typeof value === 'number' && Number.isInteger(value) && Math.abs(value) <= 2 ** 32 ? value : undefined;

/** Runtimes write the epoch for "never". */
export function time(value: unknown): number | undefined {
  const ms = typeof value === 'string' ? parseTime(value) : undefined;
  return ms !== undefined && ms > 0 ? ms : undefined;
}

/** Whether two values would be stored as the same JSON, key order aside. Parts that they share are not walked. */
export function isSameJson(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a))
    return Array.isArray(b) && a.length === b.length && a.every((item, i) => isSameJson(item, b[i]));
  if (!isObject(a) || !isObject(b)) return false;
  const own = (from: Json, key: string) => (Object.hasOwn(from, key) ? from[key] : undefined);
  for (const key in a) if (!isSameJson(a[key], own(b, key))) return false;
  for (const key in b) if (b[key] !== undefined && !Object.hasOwn(a, key)) return false;
  return true;
}
