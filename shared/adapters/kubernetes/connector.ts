import { readFileSync } from 'node:fs';
import { createSecureContext } from 'node:tls';
import type { Variables } from '../../domain/settings/variables.ts';
import { lazy } from '../../lib/concurrency.ts';
import { digest } from '../../lib/digest.ts';
import { isObject, type Json, object, objects, string, strings } from '../../lib/json.ts';
import { parseProxy, proxyFor } from '../../lib/proxy-rules.ts';
import { SECOND } from '../../lib/time.ts';
import type { Clock } from '../../ports/clock.ts';
import { type Agents, agentsFor } from './agents.ts';
import { type Credential, runPlugin } from './exec-plugin.ts';
import type { Connect, Credentials } from './http.ts';
import { renewing } from './renewing.ts';

/** Turns a kubeconfig's cluster and user into access to the API server, and keeps it fresh. */

/** Tokens and certificates in files are rotated under a running process. */
const READ_FILES_EVERY = 30 * SECOND;

export function connector(server: URL, cluster: Json, user: Json, env: Variables, clock: Clock): Connect {
  const proxyUrl = string(cluster['proxy-url']);
  const proxy = proxyUrl ? parseProxy(proxyUrl, "the kubeconfig's proxy-url") : proxyFor(server, env);
  const provider = lazy(async () =>
    (await import('./auth-provider.ts')).authProvider(object(user['auth-provider'])),
  );
  let issued: Credential | undefined;
  let kept: { fingerprint: string; agents: Agents } | undefined;

  return renewing(READ_FILES_EVERY, clock, async (wasRefused) => {
    const ca = contentOf(cluster, 'certificate-authority');
    const token = tokenOf(user);
    if (wasRefused || (issued?.expiresAt ?? Infinity) <= clock.now()) issued = undefined;
    if (!token && isObject(user.exec))
      issued ??= await runPlugin(user.exec, clusterInfo(cluster, ca), env, clock);
    const bearer = token ?? issued?.token;
    const authorization = bearer
      ? `Bearer ${bearer.trim()}`
      : isObject(user['auth-provider'])
        ? await (await provider())()
        : basicOf(user);

    const cert = issued?.cert ?? contentOf(user, 'client-certificate');
    const key = issued?.key ?? contentOf(user, 'client-key');
    const fingerprint = digest(ca, cert, key);
    if (kept?.fingerprint !== fingerprint) {
      const agents = await agentsFor(server, proxy, {
        // Given the certificates themselves, an agent parses them for each connection and copies them for each request.
        secureContext: createSecureContext({ ca, cert, key }),
        servername: string(cluster['tls-server-name']),
        rejectUnauthorized: cluster['insecure-skip-tls-verify'] !== true,
      });
      kept = { fingerprint, agents };
    }
    const headers = { ...(authorization && { Authorization: authorization }), ...impersonation(user) };
    return { server, agents: kept.agents, headers, expiresAt: issued?.expiresAt };
  });
}

/** A certificate or key is given as a file under `name`, or in base64 under `name-data`. */
function contentOf(entry: Json, name: string): string | undefined {
  const [file, data] = [string(entry[name]), string(entry[`${name}-data`])];
  return file ? readFileSync(file, 'utf8') : data && Buffer.from(data, 'base64').toString();
}

function tokenOf(user: Json): string | undefined {
  const file = string(user.tokenFile);
  return string(file ? readFileSync(file, 'utf8') : String(user.token ?? ''));
}

const basicOf = ({ username, password }: Json): string | undefined =>
  username ? `Basic ${Buffer.from(`${username}:${password ?? ''}`).toString('base64')}` : undefined;

function impersonation(user: Json): Credentials['headers'] {
  const extras = Object.entries(object(user['as-user-extra'])).map(([name, values]) => [
    `Impersonate-Extra-${encodeURIComponent(name).replace(/[()]/g, (bracket) => (bracket === '(' ? '%28' : '%29'))}`,
    strings(values),
  ]);
  const headers = [
    ['Impersonate-User', string(user.as)],
    ['Impersonate-Uid', string(user['as-uid'])],
    ['Impersonate-Group', strings(user['as-groups'])],
    ...extras,
  ];
  return Object.fromEntries(headers.filter(([, value]) => value?.length));
}

const clusterInfo = (cluster: Json, ca: string | undefined): Json => ({
  server: cluster.server,
  'tls-server-name': string(cluster['tls-server-name']),
  'insecure-skip-tls-verify': cluster['insecure-skip-tls-verify'] === true || undefined,
  'certificate-authority-data': ca && Buffer.from(ca).toString('base64'),
  'proxy-url': string(cluster['proxy-url']),
  'disable-compression': cluster['disable-compression'] === true || undefined,
  config:
    objects(cluster.extensions).find(({ name }) => name === 'client.authentication.k8s.io/exec')?.extension ??
    null,
});
