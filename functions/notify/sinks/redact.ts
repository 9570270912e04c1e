import { unescape as percentDecode } from 'node:querystring';
import type { SinkConfig } from '../../../shared/domain/settings/types.ts';
import { oneLine } from '../../../shared/lib/text.ts';
import { basicCredentials } from '../../../shared/lib/urls.ts';

/** Anything shorter is hidden only as a whole word, or a path like `/a` would shred the answer. */
const DISTINCT_LENGTH = 5;

function partsOf(address: string | undefined): string[] {
  if (!address || !URL.canParse(address)) return [];
  const url = new URL(address);
  return [
    address,
    url.hostname,
    url.username,
    url.password,
    basicCredentials(url) ?? '',
    ...url.pathname.split('/'),
    ...url.search
      .slice(1)
      .split('&')
      .map((pair) => pair.slice(pair.indexOf('=') + 1)),
  ];
}

/** A receiver may echo a secret decoded, encoded again, or with its punctuation escaped in its own way. */
function spellings(secret: string): string[] {
  const decoded = oneLine(percentDecode(secret));
  const runs = decoded.match(/[A-Za-z0-9]{8,}/g) ?? [];
  const encoded = [oneLine(secret), decoded].map(encodeURIComponent);
  return [secret, decoded, ...encoded, JSON.stringify(decoded).slice(1, -1), ...runs];
}

function pattern(secret: string): string {
  const literal = secret.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  return secret.length < DISTINCT_LENGTH ? `(?<![a-z0-9])${literal}(?![a-z0-9])` : literal;
}

/** One line of what a receiver said, without the sink's URL, any part of it, its keys or its proxy's. */
export function redact(text: string, { url, secret, routingKey }: SinkConfig, proxy?: string): string {
  const keys = (secret ?? '').split(/\s+/).flatMap((key) => [key, key.replace(/^whsec_/, '')]);
  const secrets = [...partsOf(url), ...partsOf(proxy), ...keys, routingKey ?? '']
    .flatMap(spellings)
    .filter(Boolean)
    .sort((a, b) => b.length - a.length);
  if (secrets.length === 0) return oneLine(text);
  return oneLine(text).replace(new RegExp(secrets.map(pattern).join('|'), 'gi'), '***');
}
