import { Agent, createServer, get, type IncomingMessage } from 'node:http';
import { Agent as SecureAgent, get as secureGet } from 'node:https';
import type { AddressInfo } from 'node:net';
import { json, text } from 'node:stream/consumers';
import { createSecureContext } from 'node:tls';

/** The floor: the least that a Node server can do in podvigil's place. It has none of podvigil's code. */

export interface BareSetup {
  server: string;
  ca: string;
  token: string;
  namespace: string;
  /** With each pod and Event: `keep` holds it in memory, and `write` puts it into LMDB. */
  follows?: 'keep' | 'write';
}

interface KubeObject {
  metadata: { uid: string; name: string; resourceVersion: string; continue?: string };
  status?: { phase: string };
  items: KubeObject[];
}

const { server, ca, token, namespace, follows }: BareSetup = JSON.parse(process.env.SETUP ?? '');
const isSecure = server.startsWith('https');
const agent = isSecure
  ? new SecureAgent({ keepAlive: true, secureContext: createSecureContext({ ca }) })
  : new Agent({ keepAlive: true });
const headers = { authorization: `Bearer ${token}` };
const { hostname, port } = new URL(server);
const ask = (path: string) =>
  new Promise<IncomingMessage>((resolve, reject) => {
    const options = { hostname, port, agent, headers, path: `/api/v1/namespaces/${namespace}/${path}` };
    (isSecure ? secureGet : get)(options, resolve).on('error', reject);
  });

const kept = new Map<string, KubeObject>();
const table = follows === 'write' && (await import('lmdb')).open({ path: 'table.mdb', encoding: 'json' });
const counts = { deleted: 0 };
/** By the name of the pod whose failure each waits for. */
const waiters = new Map<string, () => void>();

async function take(object: KubeObject, type?: string): Promise<void> {
  if (table) await table.put(object.metadata.uid, object);
  else kept.set(object.metadata.uid, object);
  if (object.status?.phase === 'Failed') waiters.get(object.metadata.name)?.();
  if (type === 'DELETED') counts.deleted++;
}

/** Resolves once it has listed, and its watch is open. */
async function follow(resource: string): Promise<void> {
  let page: KubeObject | undefined;
  do {
    const next = page?.metadata.continue ?? '';
    page = (await json(await ask(`${resource}?limit=500&continue=${next}`))) as KubeObject;
    for (const item of page.items) void take(item);
  } while (page.metadata.continue);
  const from = page.metadata.resourceVersion;
  let rest = '';
  (await ask(`${resource}?watch=true&timeoutSeconds=600&resourceVersion=${from}`))
    .setEncoding('utf8')
    .on('data', (chunk) => {
      const lines = (rest + chunk).split('\n');
      rest = lines.pop() ?? '';
      for (const { object, type } of lines.map((line) => JSON.parse(line))) void take(object, type);
    });
}
if (follows) await Promise.all(['pods', 'events'].map(follow));

/** About the size of a pick's. */
const ANSWER = { pod: 'x'.repeat(800) };

const listener = createServer({ keepAliveTimeout: 65_000 }, async (request, response) => {
  const { url = '' } = request;
  const answer = (body: string) => response.setHeader('content-type', 'application/json').end(body);
  if (url === '/counts') answer(JSON.stringify({ ...counts, waiters: waiters.size }));
  else if (url.startsWith('/failure/'))
    waiters.set(url.slice('/failure/'.length), () => answer(JSON.stringify(ANSWER)));
  else if (url.startsWith('/pods/')) {
    const parts: Buffer[] = [];
    (await ask(url.slice(1)))
      .on('data', (part) => parts.push(part))
      .on('end', () => answer(Buffer.concat(parts).toString()));
  } else {
    const wait = /wait\D+(\d+)ms/.exec(request.method === 'POST' ? await text(request) : url)?.[1];
    if (wait) setTimeout(() => answer(JSON.stringify(ANSWER)), Number(wait));
    else answer(JSON.stringify(ANSWER));
  }
}).listen({ host: '127.0.0.1', port: 0, backlog: 4096 }, () =>
  console.log(`listening on http://127.0.0.1:${(listener.address() as AddressInfo).port}`),
);
