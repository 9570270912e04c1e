import { LRUCache } from 'lru-cache';
import { type Span, searchInTime } from '../../lib/patterns.ts';
import { plainText } from '../../lib/text.ts';
import { covers } from '../settings/pools.ts';
import type { Pool } from '../settings/types.ts';
import { namedSecretsIn } from './named.ts';
import { privateKeysIn } from './private-keys.ts';
import { shapedSecretsIn } from './shapes.ts';

/** Hides the secrets in text from the cluster. */

export const MASK = '[redacted]';

/** The `redact` patterns of one or more pools. */
export type Patterns = readonly string[];

/** An Event may come before its pod, and an owner may have none, so a message's patterns go by its namespace. */
export const patternsIn = (pools: readonly Pool[], namespace: string): Patterns =>
  pools.flatMap((pool) => (pool.redact && covers(pool, namespace) ? pool.redact : []));

/** Counted as secrets, so that a pattern which matches a part of one changes nothing. */
function masksIn(text: string): Span[] {
  const spans: Span[] = [];
  for (let at = text.indexOf(MASK); at >= 0; at = text.indexOf(MASK, at + 1))
    spans.push([at, at + MASK.length]);
  return spans;
}

/** The text from `start` on. A secret that begins before `start` is masked too. Undefined if the patterns ran out of time. */
function maskFrom(start: number, text: string, patterns: Patterns): string | undefined {
  const matched = searchInTime(patterns, text);
  if (!matched) return undefined;
  // All are looked for in the same text, so that masking one cannot hide another.
  const spans = masksIn(text).concat(
    privateKeysIn(text),
    shapedSecretsIn(text),
    namedSecretsIn(text),
    ...matched,
  );
  let [masked, at] = ['', start];
  for (const [from, to] of spans.sort(([a], [b]) => a - b)) {
    if (to <= at) continue;
    if (from > at || masked === '') masked += text.slice(at, Math.max(at, from)) + MASK;
    at = to;
  }
  return masked + text.slice(at);
}

/** An image, or a condition's message, comes again with each update of each pod. */
const MAX_REMEMBERED_LENGTH = 300;
const remembered = new LRUCache<string, string>({
  max: 1000,
  memoMethod: (text) => maskFrom(0, text, []) ?? MASK,
});

/** Text that could not be searched in time is hidden whole. */
export function maskSecrets(text: string, patterns: Patterns = []): string {
  if (patterns.length === 0 && text.length <= MAX_REMEMBERED_LENGTH) return text && remembered.memo(text);
  return text && (maskFrom(0, text, patterns) ?? MASK);
}

const MAX_TAIL_LENGTH = 64 * 1024;

/** What is saved of a log, unless the patterns ran out of time. Colours go first, since one may lie within a secret. */
export function maskedTail(log: string, lines: number, patterns: Patterns = []): string | undefined {
  const text = plainText(log).slice(-2 * MAX_TAIL_LENGTH);
  const tail = text
    .split('\n')
    .slice(-lines - 1)
    .join('\n');
  const masked = maskFrom(text.length - Math.min(tail.length, MAX_TAIL_LENGTH), text, patterns);
  // A mask may be longer than what it hides, and a cut may halve a character.
  return masked && plainText(masked.slice(-MAX_TAIL_LENGTH));
}
