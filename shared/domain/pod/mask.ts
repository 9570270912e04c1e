import { plainText } from '../../lib/text.ts';

/** Hides the secrets in a log. */

type Span = [from: number, to: number];

export const MASK = '[redacted]';

/** What a first group matches is kept, to show what was there. A test holds each to the rule for a pool's patterns. */
export const WELL_KNOWN: readonly RegExp[] = [
  /gh[pousr]_[\w.-]{20,}/g,
  /github_pat_\w{20,}/g,
  /gl(?:pat|rt|rtr|cbt|dt|ptt|ft|oas|imt|soat|agent)-[\w.-]{16,}/g,
  /(?:AKIA|ASIA)[A-Z0-9]{16}/g,
  /(?:xox[abeprs]|xapp)-[\w-]{10,}/g,
  /AIza[\w-]{35}/g,
  /(?:ya29|hv[sbr])\.[\w.-]{20,}/g,
  /(?:npm|hf|bkua|bkct)_[A-Za-z0-9]{30,}/g,
  /(?:dckr_pat_|pypi-AgE|[sr]k_live_|[sr]k_test_)[\w-]{16,}/g,
  /whsec_[\w+/=]{20,}/g,
  /\bsk-[\w-]{32,}/g,
  /(?<![\w-])eyJ[\w-]{8,}\.[\w-]+\.[\w-]*/g,
  /(hooks\.slack\.com\/\w{1,20}\/|discord\.com\/api\/webhooks\/)[\w/-]+/g,
  /(authorization["']?[:=] ?["']?(?:bearer|basic|token) )[\w.~+/=-]+/gi,
  /(\bBearer )[\w.~+/=-]{20,}/g,
  /((?:secret_?access_?key|session_?token)["']? {0,4}[:=] {0,4}["']?)[\w+/=]{16,}/gi,
  // Credentials in a URL. A password may hold an "@" or a "/" that nobody escaped.
  /(:\/\/)[^\s/"<>]+(?=@)/g,
  /(:\/\/)[\w.%-]{0,64}:(?!\d{1,5}\/)[^\s"@]{1,128}(?=@)/g,
  /([?&](?:\w{1,20}_)?(?:token|password|secret|api_?key|sig)=)[^\s&"']+/gi,
  /([?&]x-(?:amz|goog)-(?:signature|security-token)=)[^\s&"']+/gi,
];

const KEY_MARKER = /-----(BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----/g;
/** A line of a key, which a logger may have prefixed; its short last line; or one of its headers. */
const KEY_LINE = /[A-Za-z0-9+/]{32}|^\s*[A-Za-z0-9+/=]*$|Proc-Type:|DEK-Info:/;

/** The length of the first `always` lines and of the lines of a key that follow them. */
function lengthOfKey(lines: string[], always: number): number {
  const end = lines.findIndex((line, i) => i >= always && !KEY_LINE.test(line));
  return (end < 0 ? lines : lines.slice(0, end)).join('\n').length;
}

/** The kubelet's own cut may have taken a key's beginning, and a crash its end. */
function privateKeysIn(text: string): Span[] {
  const markers = [...text.matchAll(KEY_MARKER)];
  return markers.flatMap(({ 0: marker, 1: kind, index }, i): Span[] => {
    const [previous, next, end] = [markers[i - 1], markers[i + 1], index + marker.length];
    if (kind === 'BEGIN' && next?.[1] === 'END') return [[index, next.index + next[0].length]];
    if (kind === 'BEGIN') return [[index, end + lengthOfKey(text.slice(end, next?.index).split('\n'), 1)]];
    if (previous?.[1] === 'BEGIN') return [];
    return [[index - lengthOfKey(text.slice(previous?.index, index).split('\n').reverse(), 2), end]];
  });
}

/** All are looked for in the same text, so that masking one cannot hide another from its pattern. */
function secretsIn(text: string, patterns: readonly string[]): Span[] {
  const spans = privateKeysIn(text);
  for (const pattern of WELL_KNOWN)
    for (const { 0: found, 1: kept = '', index } of text.matchAll(pattern))
      spans.push([index + kept.length, index + found.length]);
  for (const pattern of patterns)
    for (const { 0: found, index } of text.matchAll(new RegExp(pattern, 'gm')))
      if (found) spans.push([index, index + found.length]);
  return spans.sort(([a], [b]) => a - b);
}

/** The text from `start` on. A secret that begins before `start` is masked too. */
export function maskSecrets(text: string, patterns: readonly string[] = [], start = 0): string {
  let [masked, at] = ['', start];
  for (const [from, to] of secretsIn(text, patterns)) {
    if (to <= at) continue;
    if (from > at || masked === '') masked += text.slice(at, Math.max(at, from)) + MASK;
    at = to;
  }
  return masked + text.slice(at);
}

const MAX_TAIL_LENGTH = 64 * 1024;

/** What is saved of a log. Colours go first, since one may lie within a secret. */
export function maskedTail(log: string, lines: number, patterns: readonly string[] = []): string {
  const text = plainText(log).slice(-2 * MAX_TAIL_LENGTH);
  const tail = text
    .split('\n')
    .slice(-lines - 1)
    .join('\n');
  const start = text.length - Math.min(tail.length, MAX_TAIL_LENGTH);
  // A mask may be longer than what it hides, and a cut may halve a character.
  return plainText(maskSecrets(text, patterns, start).slice(-MAX_TAIL_LENGTH));
}
