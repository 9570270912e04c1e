import { Agent as PlainAgent, request } from 'node:http';
import { type AgentOptions, Agent as SecureAgent } from 'node:https';
import { connect, isIP, type Socket } from 'node:net';
import { unescape as percentDecode } from 'node:querystring';
import { connect as connectSecurely } from 'node:tls';
import { basicCredentials } from './basic-credentials.ts';
import { messageOf, PodvigilError } from './errors.ts';
import { hostOf, portOf } from './proxy-rules.ts';
import { SECOND } from './time.ts';

/** Reaches a server directly or through a proxy. Node 20 has no support of its own for proxies. */

const TUNNEL_WITHIN = 10 * SECOND;

/** Its message names the proxy's host, and never its credentials or the server behind it. */
export class ProxyError extends PodvigilError {}

/** An agent for the one server at `url`. The TLS options are for that server, and not for the proxy. */
export function agentFor(url: URL, proxy: URL | undefined, options: AgentOptions = {}): PlainAgent {
  const isSecure = url.protocol === 'https:';
  const agent = isSecure ? new SecureAgent(options) : new PlainAgent(options);
  if (!proxy) return agent;
  if (isForwarded(url, proxy)) return Object.assign(agent, { createConnection: () => dial(proxy) });
  return Object.assign(agent, {
    createConnection(settings: AgentOptions, done: (error: Error | null, socket?: Socket) => void) {
      (isSocks(proxy) ? socksTunnel(url, proxy) : httpTunnel(url, proxy))
        .then((socket) => (isSecure ? connectSecurely({ ...settings, path: undefined, socket }) : socket))
        .then(
          (socket) => done(null, socket),
          (error) => done(new ProxyError(`the proxy ${proxy.host} failed: ${messageOf(error)}`)),
        );
    },
  });
}

/** What a request must add. Plain HTTP is handed to the proxy whole, since most proxies tunnel only to port 443. */
export const forwarding = (url: URL, proxy: URL | undefined) =>
  proxy && isForwarded(url, proxy)
    ? { pathPrefix: url.origin, headers: authorization(proxy) }
    : { pathPrefix: '', headers: {} };

const isSocks = (proxy: URL) => proxy.protocol.startsWith('socks');

const isForwarded = (url: URL, proxy: URL) => url.protocol === 'http:' && !isSocks(proxy);

function authorization(proxy: URL): Record<string, string> {
  const credentials = basicCredentials(proxy);
  return credentials ? { 'proxy-authorization': `Basic ${credentials}` } : {};
}

function dial(proxy: URL): Socket {
  const [host, port] = [hostOf(proxy), portOf(proxy)];
  const socket =
    proxy.protocol === 'https:'
      ? connectSecurely({ host, port, servername: isIP(host) ? undefined : host })
      : connect({ host, port });
  return socket.setNoDelay();
}

function httpTunnel(url: URL, proxy: URL): Promise<Socket> {
  const path = `${url.hostname}:${portOf(url)}`;
  return new Promise((resolve, reject) => {
    const headers = { host: path, connection: 'keep-alive', ...authorization(proxy) };
    const asking = request({ method: 'CONNECT', path, headers, createConnection: () => dial(proxy) });
    const timer = setTimeout(() => asking.destroy(new Error('it did not answer in time')), TUNNEL_WITHIN);
    asking
      .on('connect', ({ statusCode }, socket) => {
        if (statusCode === 200) return resolve(socket);
        socket.destroy();
        reject(new Error(`it answered ${statusCode}`));
      })
      .on('error', reject)
      .on('close', () => clearTimeout(timer))
      .end();
  });
}

async function socksTunnel(url: URL, proxy: URL): Promise<Socket> {
  const { SocksClient } = (await import('socks')).default;
  const { socket } = await SocksClient.createConnection({
    command: 'connect',
    destination: { host: hostOf(url), port: portOf(url) },
    proxy: {
      host: hostOf(proxy),
      port: portOf(proxy),
      type: proxy.protocol.startsWith('socks4') ? 4 : 5,
      userId: percentDecode(proxy.username),
      password: percentDecode(proxy.password),
    },
    timeout: TUNNEL_WITHIN,
    set_tcp_nodelay: true,
  });
  return socket;
}
