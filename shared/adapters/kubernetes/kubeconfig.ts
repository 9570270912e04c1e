import { existsSync, readFileSync } from 'node:fs';
import { Agent as PlainAgent } from 'node:http';
import { type RequestOptions, Agent as SecureAgent } from 'node:https';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { createSecureContext } from 'node:tls';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { parse } from 'yaml';
import type { Variables } from '../../domain/settings/variables.ts';
import { decodeText } from '../../lib/decode-text.ts';
import { digest } from '../../lib/digest.ts';
import { messageOf, UsageError } from '../../lib/errors.ts';
import { object, objects, string } from '../../lib/json.ts';
import { isLoopback } from '../../lib/loopback.ts';
import { nearest } from '../../lib/text.ts';
import { SECOND } from '../../lib/time.ts';
import { systemClock } from '../../ports/clock.ts';
import { type Agents, agentsFrom } from './agents.ts';
import type { Access, Connect } from './http.ts';
import { renewing } from './http.ts';

/** Finds a kubeconfig as kubectl does, and keeps its credentials fresh. */

export class NoClusterError extends UsageError {}

export interface Target {
  connect: Connect;
  context: string;
  server: string;
  namespace: string;
}

const SERVICE_ACCOUNT_TOKEN = '/var/run/secrets/kubernetes.io/serviceaccount/token';
const REFRESH_EVERY = 30 * SECOND;
const CREDENTIALS_TIMEOUT = 20 * SECOND;

export function findCluster(
  { kubeconfig, context }: { kubeconfig?: string; context?: string },
  env: Variables,
): Target {
  const listed = env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  const candidates = kubeconfig
    ? [kubeconfig]
    : listed.length > 0
      ? listed
      : [join(env.HOME ?? homedir(), '.kube', 'config')];
  const files = candidates.filter((file) => existsSync(file));
  const config = new KubeConfig();
  for (const file of files) addTo(config, readKubeconfig(file), file);

  // One that was named and is missing must not fall through to whatever cluster this process runs in.
  const named = kubeconfig !== undefined || listed.length > 0;
  if (files.length === 0 && !named && env.KUBERNETES_SERVICE_HOST && existsSync(SERVICE_ACCOUNT_TOKEN))
    config.loadFromCluster();
  if (config.clusters.length > 0) return targetOf(config, context);
  const looked = kubeconfig
    ? `--kubeconfig ${kubeconfig}`
    : named
      ? `$KUBECONFIG (${listed.join(', ')})`
      : `$KUBECONFIG (not set), ${candidates[0]} and a pod's service account`;
  throw new NoClusterError(`no Kubernetes cluster found. Looked for ${looked}.`);
}

/** For a kubeconfig that is held as a secret and not as a file. */
export function clusterFromText(text: string, origin: string, context?: string): Target {
  const config = new KubeConfig();
  addTo(config, text, origin);
  return targetOf(config, context);
}

function readKubeconfig(file: string): string {
  try {
    return decodeText(readFileSync(file));
  } catch (error) {
    throw new UsageError(`cannot read the kubeconfig ${file}: ${messageOf(error)}`);
  }
}

/** The first file to name a thing wins, as in kubectl. */
function addTo(config: KubeConfig, text: string, file: string): void {
  const part = new KubeConfig();
  try {
    const raw = object(parse(text, { logLevel: 'error' }));
    for (const entry of objects(raw.users)) {
      // client-node ignores `tokenFile`, but has a provider that does the same.
      const tokenFile = string(object(entry.user).tokenFile);
      if (tokenFile)
        Object.assign(object(entry.user), {
          'auth-provider': { name: 'tokenFile', config: { tokenFile: resolve(dirname(file), tokenFile) } },
        });
    }
    part.loadFromString(JSON.stringify(raw));
    part.makePathsAbsolute(dirname(resolve(file)));
  } catch (error) {
    // Only the first line: the rest quotes the file, credentials and all.
    throw new UsageError(`the kubeconfig ${file} is not valid: ${messageOf(error).split('\n')[0]}`);
  }
  config.clusters.push(...part.clusters);
  config.users.push(...part.users);
  config.contexts.push(...part.contexts);
  config.currentContext ||= part.currentContext;
}

function targetOf(config: KubeConfig, wanted = config.currentContext): Target {
  const names = config.contexts.map(({ name }) => name);
  const context = config.getContextObject(wanted);
  if (!context) {
    const problem = wanted ? `has no context "${wanted}"` : 'has no current context';
    throw new UsageError(
      `the kubeconfig ${problem}.${names.length > 0 ? ` Try --context ${nearest(wanted ?? '', names)}` : ''}`,
    );
  }
  config.setCurrentContext(wanted);
  const server = config.getCurrentCluster()?.server;
  if (!server || !/^https?:\/\//.test(server) || !URL.canParse(server))
    throw new UsageError(`the context "${wanted}" names no cluster with an http or https server`);
  // client-node refuses plain HTTP without this, but that is how `kubectl proxy` serves on this very machine.
  if (server.startsWith('http:') && isLoopback(new URL(server).hostname))
    Object.assign(config.getCurrentCluster() ?? {}, { skipTLSVerify: true });
  return {
    connect: connector(config, new URL(server)),
    context: wanted,
    server: new URL(server).origin,
    namespace: context.namespace?.trim() || 'default',
  };
}

/** client-node makes a new agent on each call, so one is kept here for as long as its certificates stay the same. */
function connector(config: KubeConfig, server: URL): Connect {
  let kept: { fingerprint: string; agents: Agents } | undefined;

  async function load(): Promise<Access> {
    const options: RequestOptions = { headers: {} };
    await withinDeadline(config.applyToHTTPSOptions(options));
    const { ca, cert, key, servername, rejectUnauthorized, auth } = options;
    const fingerprint = digest(String(ca), String(cert), String(key));
    if (kept?.fingerprint !== fingerprint) {
      const proxied =
        config.getCurrentCluster()?.proxyUrl && typeof options.agent === 'object' && options.agent;
      // Given the certificates themselves, an agent parses them for each connection and copies them for each request.
      const tls = {
        secureContext: createSecureContext({ ca, cert, key }),
        servername,
        rejectUnauthorized: rejectUnauthorized ?? true,
      };
      const agents = agentsFrom(
        (pooling) =>
          proxied ||
          (server.protocol === 'https:' ? new SecureAgent({ ...pooling, ...tls }) : new PlainAgent(pooling)),
      );
      kept = { fingerprint, agents };
    }
    const headers = Object.fromEntries(
      Object.entries(options.headers ?? {}).map(([name, value]) => [name, String(value).trim()]),
    );
    const tokenFile = string(object(object(config.getCurrentUser()?.authProvider).config).tokenFile);
    // client-node reads a token file once a minute, which is too late when the token has just been refused.
    if (tokenFile) headers.Authorization = `Bearer ${readFileSync(tokenFile, 'utf8').trim()}`;
    else if (auth && !headers.Authorization)
      headers.Authorization = `Basic ${Buffer.from(auth).toString('base64')}`;
    return { server, agents: kept.agents, headers };
  }

  return renewing(REFRESH_EVERY, systemClock, load);
}

function withinDeadline(work: Promise<void>): Promise<void> {
  return new Promise((done, fail) => {
    const timer = setTimeout(
      () => fail(new Error('the credential plugin did not answer in time')),
      CREDENTIALS_TIMEOUT,
    );
    work.then(done, fail).finally(() => clearTimeout(timer));
  });
}
