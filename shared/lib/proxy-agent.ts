import { Agent as PlainAgent } from 'node:http';
import { type AgentOptions, Agent as SecureAgent } from 'node:https';
import { unescape as percentDecode } from 'node:querystring';
import { checkServerIdentity } from 'node:tls';
import type { HttpsProxyAgent } from 'https-proxy-agent';
import { messageOf, PodvigilError } from './errors.ts';
import { hostOf } from './proxy-rules.ts';
import { SECOND } from './time.ts';

/** Reaches a server directly or through a proxy. Node 20 has no support of its own for proxies. */

const TUNNEL_WITHIN = 10 * SECOND;

/** Its message names the proxy's host, and never its credentials or the server behind it. */
export class ProxyError extends PodvigilError {}

type Pooling = Pick<AgentOptions, 'keepAlive' | 'maxSockets' | 'maxFreeSockets'>;
export type Tls = Pick<AgentOptions, 'secureContext' | 'servername' | 'rejectUnauthorized'>;

type LibraryAgent = PlainAgent &
  Pick<HttpsProxyAgent<string>, 'connect' | 'protocol'> & { connectOpts?: object };

async function libraryAgent(url: URL, proxy: URL, pooling: Pooling): Promise<LibraryAgent> {
  const address = new URL(proxy);
  // The libraries throw on a "%" that nobody escaped.
  for (const part of ['username', 'password'] as const)
    address[part] = encodeURIComponent(percentDecode(proxy[part]));
  if (proxy.protocol.startsWith('socks')) {
    // As with kubectl, the proxy looks the server's name up.
    address.protocol = proxy.protocol.startsWith('socks4') ? 'socks4a:' : 'socks5h:';
    return new (await import('socks-proxy-agent')).SocksProxyAgent(address, pooling);
  }
  // Plain HTTP is handed to the proxy whole, since most proxies tunnel only to port 443.
  return url.protocol === 'http:'
    ? new (await import('http-proxy-agent')).HttpProxyAgent(address, pooling)
    : new (await import('https-proxy-agent')).HttpsProxyAgent(address, pooling);
}

/** An agent for the one server at `url`. `tls` is for that server, and not for the proxy. */
export async function agentFor(
  url: URL,
  proxy: URL | undefined,
  tls: Tls = {},
  pooling: Pooling = {},
): Promise<PlainAgent> {
  if (!proxy) return new (url.protocol === 'https:' ? SecureAgent : PlainAgent)({ ...tls, ...pooling });
  const agent = await libraryAgent(url, proxy, pooling);
  const connect = agent.connect.bind(agent);
  const secure: AgentOptions = {
    ...tls,
    // Through a tunnel, the certificate of a server that is known by its address would be checked for another name.
    checkServerIdentity: (_, certificate) => checkServerIdentity(tls.servername ?? hostOf(url), certificate),
  };
  agent.protocol = url.protocol;
  agent.connect = async (request, options) => {
    // The HTTP agents would wait for ever. The SOCKS client gives up by itself, after 30 s.
    const deadline = new AbortController();
    const timer = setTimeout(() => deadline.abort(), TUNNEL_WITHIN);
    if (agent.connectOpts) Object.assign(agent.connectOpts, { signal: deadline.signal });
    // A refused tunnel would otherwise pass for the server's own answer.
    let status = 200;
    request.once('proxyConnect', ({ statusCode = 200 }) => (status = statusCode));
    try {
      const socket = await connect(request, Object.assign({}, options, secure));
      if (status !== 200) throw new Error(`it answered ${status}`);
      return socket.setNoDelay();
    } catch (error) {
      // A header that cannot be read is quoted, and may repeat the credentials.
      const reason = deadline.signal.aborted ? 'it did not answer in time' : messageOf(error).split(': "')[0];
      throw new ProxyError(`the proxy ${proxy.host} failed: ${reason}`);
    } finally {
      clearTimeout(timer);
    }
  };
  return agent;
}
