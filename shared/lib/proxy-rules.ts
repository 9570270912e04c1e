import { BlockList, isIP } from 'node:net';
import { UsageError } from './errors.ts';
import { isLoopback } from './urls.ts';

/** Which proxy a URL goes through. The rules are Go's, so that one environment serves kubectl and podvigil alike. */

export const hostOf = ({ hostname }: URL): string => hostname.replace(/^\[|\]$/g, '');

export const portOf = ({ port, protocol }: URL): number =>
  Number(port) || (protocol === 'https:' ? 443 : protocol === 'http:' ? 80 : 1080);

export function proxyFor(url: URL, env: Readonly<Record<string, string | undefined>>): URL | undefined {
  const read = (name: string) => (env[name] || env[name.toLowerCase()] || '').trim();
  const name = url.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  if (!read(name) || isLoopback(url.hostname)) return undefined;
  const exceptions = read('NO_PROXY').toLowerCase().split(',');
  return exceptions.some((entry) => covers(entry.trim(), url)) ? undefined : parseProxy(read(name), name);
}

/** The error names the setting and never quotes it, since it may hold a password. */
export function parseProxy(text: string, setting: string): URL {
  const address = text.includes('://') ? text : `http://${text}`;
  const proxy = URL.canParse(address) ? new URL(address) : undefined;
  // An unescaped / ? or # in a password ends the host early, and what is taken for the host is then a secret.
  const isCutShort = proxy && `${proxy.pathname}${proxy.search}${proxy.hash}`.includes('@');
  if (proxy?.hostname && !isCutShort && /^(https?|socks(4a?|5h?)?):$/.test(proxy.protocol)) return proxy;
  throw new UsageError(`${setting} is not an http, https or socks5 URL`);
}

function covers(entry: string, url: URL): boolean {
  if (entry === '*') return true;
  const host = hostOf(url);
  const [, network, bits] = entry.match(/^(.+)\/(\d+)$/) ?? [];
  if (network) return isWithin(host, network, Number(bits));
  const [, name = entry, port] = entry.match(/^\[(.+)\](?::(\d+))?$/) ?? entry.match(/^([^:]+):(\d+)$/) ?? [];
  if (!name || (port && Number(port) !== portOf(url))) return false;
  if (isIP(name) || isIP(host)) return isWithin(host, name);
  const domain = name.replace(/^\*\./, '.');
  return domain.startsWith('.') ? host.endsWith(domain) : host === domain || host.endsWith(`.${domain}`);
}

function isWithin(host: string, network: string, bits?: number): boolean {
  const version = isIP(network);
  const [family, width] = version === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  if (version === 0 || isIP(host) !== version || (bits ?? 0) > width) return false;
  const range = new BlockList();
  range.addSubnet(network, bits ?? width, family);
  return range.check(host, family);
}
