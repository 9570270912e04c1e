import { expect, test } from 'vitest';
import { proxyFor } from '../../../shared/lib/proxy-rules.ts';

const HTTPS_PROXY = 'http://proxy.test:3128';

test.each([
  ['https://a.test', { HTTPS_PROXY }, 'http://proxy.test:3128/'],
  ['https://a.test', { https_proxy: 'lower.test:80' }, 'http://lower.test/'],
  ['https://a.test', { HTTPS_PROXY, https_proxy: 'lower.test' }, 'http://proxy.test:3128/'],
  ['https://a.test', { HTTP_PROXY: HTTPS_PROXY }, undefined],
  ['http://a.test', { HTTPS_PROXY }, undefined],
  ['http://a.test', { http_proxy: HTTPS_PROXY }, 'http://proxy.test:3128/'],
  ['https://a.test', { HTTPS_PROXY, no_proxy: 'a.test' }, undefined],
  ['https://localhost:6443', { HTTPS_PROXY }, undefined],
  ['https://127.0.0.2', { HTTPS_PROXY }, undefined],
  ['https://[::1]', { HTTPS_PROXY }, undefined],
])('%s with %j goes through %s', (url, env, proxy) => {
  expect(proxyFor(new URL(url), env)?.href).toBe(proxy);
});

test.each([
  ['*', ['a.test', '192.0.2.1'], []],
  ['b.test, A.test', ['a.test', 'x.a.test:6443'], ['xa.test']],
  ['.a.test', ['x.a.test'], ['a.test']],
  ['*.a.test', ['x.a.test'], ['a.test']],
  ['a.test:443', ['a.test'], ['a.test:6443']],
  ['10.96.0.0/12', ['10.96.0.1', '10.111.0.1:6443'], ['10.112.0.1', 'a.test', '[fd00::1]']],
  ['fd00::/108', ['[fd00::1]'], ['[fd01::1]', '10.96.0.1']],
  [
    '192.0.2.1,fd00:0::1,[fd00::2]:6443',
    ['192.0.2.1', '[fd00::1]', '[fd00::2]:6443'],
    ['192.0.2.10', '[fd00::2]'],
  ],
  [',,10.0.0.0/99,a/8,2.1,:443', [], ['10.0.0.1', '192.0.2.1', 'a.test']],
])('NO_PROXY=%s covers %j and not %j', (NO_PROXY, direct, proxied) => {
  const isDirect = (host) => !proxyFor(new URL(`https://${host}`), { HTTPS_PROXY, NO_PROXY });
  expect([...direct, ...proxied].filter(isDirect)).toEqual(direct);
});

test.each(['ftp://me:secret@proxy.test', 'http://me:secret@', 'http://me:123/secret@proxy.test'])(
  '%s is refused without being quoted',
  (value) => {
    expect(() => proxyFor(new URL('https://a.test'), { HTTPS_PROXY: value })).toThrow(
      /^HTTPS_PROXY is not an http, https or socks5 URL$/,
    );
  },
);
