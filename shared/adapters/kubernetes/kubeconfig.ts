import { existsSync, readFileSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { homedir } from 'node:os';
import { basename, delimiter, dirname, join, resolve } from 'node:path';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { CORE_SCHEMA, loadAll, mergeTag } from 'js-yaml';
import type { Variables } from '../../domain/settings/variables.ts';
import { messageOf, UsageError } from '../../lib/errors.ts';
import { type Json, object, objects, string } from '../../lib/json.ts';
import { indentClosingBrackets, nearest } from '../../lib/text.ts';
import { isLoopback } from '../../lib/urls.ts';
import { type Clock, systemClock } from '../../ports/clock.ts';
import { connector } from './connector.ts';
import type { Connect } from './http.ts';

/** Finds and reads a kubeconfig as kubectl does. Only the context in use has to be complete. */

export class NoClusterError extends UsageError {}

export interface Target {
  connect: Connect;
  context: string;
  /** With its path, by which a gateway such as Rancher tells its clusters apart. */
  server: string;
  namespace: string;
}

interface Kubeconfig {
  current: string | undefined;
  clusters: Named[];
  users: Named[];
  contexts: Named[];
}

type Named = { name: string; entry: Json };

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';
const PATH_FIELDS = ['certificate-authority', 'client-certificate', 'client-key', 'tokenFile'];

export function findCluster(
  { kubeconfig, context }: { kubeconfig?: string; context?: string },
  env: Variables,
  clock: Clock = systemClock,
): Target {
  const listed = env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  const candidates = kubeconfig
    ? [kubeconfig]
    : listed.length > 0
      ? listed
      : [join(env.HOME ?? homedir(), '.kube', 'config')];
  const parts = candidates
    .filter((file) => existsSync(file))
    .map((file) => parseKubeconfig(readKubeconfig(file), file));

  // One that was named and is missing must not fall through to whatever cluster this process runs in.
  const named = kubeconfig !== undefined || listed.length > 0;
  if (parts.length === 0 && !named && env.KUBERNETES_SERVICE_HOST && existsSync(`${SERVICE_ACCOUNT}/token`))
    parts.push(ownCluster(env.KUBERNETES_SERVICE_HOST, env.KUBERNETES_SERVICE_PORT));
  const config = merge(parts);
  if (config.clusters.length > 0) return targetOf(config, context, env, clock);
  const looked = kubeconfig
    ? `--kubeconfig ${kubeconfig}`
    : named
      ? `$KUBECONFIG (${listed.join(', ')})`
      : `$KUBECONFIG (not set), ${candidates[0]} and a pod's service account`;
  throw new NoClusterError(`no Kubernetes cluster found. Looked for ${looked}.`);
}

/** For a kubeconfig that is held as a secret and not as a file. */
export const clusterFromText = (text: string, origin: string): Target =>
  targetOf(parseKubeconfig(text, origin), undefined, process.env, systemClock);

function readKubeconfig(file: string): string {
  try {
    return legacyHookDecode(readFileSync(file));
  } catch (error) {
    throw new UsageError(`cannot read the kubeconfig ${file}: ${messageOf(error)}`);
  }
}

function parseKubeconfig(text: string, file: string): Kubeconfig {
  let raw: Json;
  try {
    raw = object(loadAll(indentClosingBrackets(text), { schema: CORE_SCHEMA.withTags(mergeTag) })[0]);
  } catch (error) {
    // Only the first line: the rest quotes the file, credentials and all.
    throw new UsageError(`the kubeconfig ${file} is not valid: ${messageOf(error).split('\n')[0]}`);
  }
  const listOf = (kind: string) =>
    objects(raw[`${kind}s`]).map((item) => ({
      name: nameOf(item.name),
      entry: withPathsFrom(dirname(file), object(item[kind])),
    }));
  return {
    current: nameOf(raw['current-context']) || undefined,
    clusters: listOf('cluster'),
    users: listOf('user'),
    contexts: listOf('context'),
  };
}

/** YAML reads a name like 2024 as a number. */
const nameOf = (value: unknown) => (typeof value === 'object' ? '' : String(value ?? ''));

/** Paths start at the kubeconfig's own folder. A command with no folder in it is left to PATH. */
function withPathsFrom(folder: string, entry: Json): Json {
  const resolved = { ...entry };
  for (const field of PATH_FIELDS) {
    const path = string(entry[field]);
    if (path) resolved[field] = resolve(folder, path);
  }
  const command = string(object(entry.exec).command);
  if (command && basename(command) !== command)
    resolved.exec = { ...object(entry.exec), command: resolve(folder, command) };
  return resolved;
}

/** The first file to name a thing wins, as in kubectl. */
const merge = (parts: Kubeconfig[]): Kubeconfig => ({
  current: parts.find(({ current }) => current)?.current,
  clusters: parts.flatMap(({ clusters }) => clusters),
  users: parts.flatMap(({ users }) => users),
  contexts: parts.flatMap(({ contexts }) => contexts),
});

function ownCluster(host: string, port = '443'): Kubeconfig {
  const scheme = ['80', '8080', '8001'].includes(port) ? 'http' : 'https';
  const server = `${scheme}://${isIPv6(host) ? `[${host}]` : host}:${port}`;
  const file = `${SERVICE_ACCOUNT}/namespace`;
  const namespace = existsSync(file) ? readFileSync(file, 'utf8') : undefined;
  const name = 'inClusterContext';
  return {
    current: name,
    clusters: [{ name, entry: { server, 'certificate-authority': `${SERVICE_ACCOUNT}/ca.crt` } }],
    users: [{ name, entry: { tokenFile: `${SERVICE_ACCOUNT}/token` } }],
    contexts: [{ name, entry: { cluster: name, user: name, namespace } }],
  };
}

function targetOf(config: Kubeconfig, chosen: string | undefined, env: Variables, clock: Clock): Target {
  const find = (list: Named[], name: unknown) =>
    list.find((item) => item.name !== '' && item.name === nameOf(name))?.entry;
  const wanted = chosen ?? config.current ?? '';
  const context = find(config.contexts, wanted);
  if (!context) {
    const names = config.contexts.map(({ name }) => name);
    const problem = wanted ? `has no context "${wanted}"` : 'has no current context';
    throw new UsageError(
      `the kubeconfig ${problem}.${names.length > 0 ? ` Try --context ${nearest(wanted, names)}` : ''}`,
    );
  }
  const cluster = find(config.clusters, context.cluster) ?? {};
  const address = string(cluster.server);
  if (!address || !/^https?:\/\//.test(address) || !URL.canParse(address))
    throw new UsageError(`the context "${wanted}" names no cluster with an http or https server`);
  const server = new URL(address);
  // Plain HTTP on loopback is how `kubectl proxy` serves. Anywhere else it would give the credentials away.
  if (
    server.protocol === 'http:' &&
    !isLoopback(server.hostname) &&
    cluster['insecure-skip-tls-verify'] !== true
  )
    throw new UsageError(
      `the context "${wanted}" uses plain HTTP, which needs insecure-skip-tls-verify: true`,
    );
  return {
    connect: connector(server, cluster, find(config.users, context.user) ?? {}, env, clock),
    context: wanted,
    server: `${server.origin}${server.pathname.replace(/\/+$/, '')}`,
    namespace: nameOf(context.namespace).trim() || 'default',
  };
}
