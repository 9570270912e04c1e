import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';

/** As a real kubelet does: `tailLines` counts a long line as pieces of 16 KiB, and `limitBytes` cuts the end off. */
function cut(text, query) {
  const pieces = text.match(/[^\n]{1,16384}\n?|\n/g) ?? [];
  const tail = pieces.slice(-Number(query.get('tailLines') ?? Infinity)).join('');
  return Buffer.from(tail).subarray(0, Number(query.get('limitBytes') ?? Infinity));
}

/**
 * Serves logs where the API server looks for the node's kubelet. `log` is a text, or a function that returns one
 * or answers by itself. A kubelet's own error is a text like any other: it too comes with a 200.
 */
export async function serveLogs({ folder, kube }, node, log) {
  const [key, cert] = ['tls.key', 'tls.crt'].map((name) => readFileSync(join(folder, name)));
  const server = createServer({ key, cert }, async (request, response) => {
    const { pathname, searchParams: query } = new URL(request.url, 'https://kubelet');
    const [pod, container] = pathname.split('/').slice(-2);
    const asked = {
      pod,
      container,
      previous: query.get('previous') === 'true',
      lines: Number(query.get('tailLines')),
    };
    const text = typeof log === 'function' ? await log(asked, response) : log;
    if (typeof text === 'string') response.end(cut(text, query));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  await kube('PATCH', `/api/v1/nodes/${node}/status`, {
    status: {
      addresses: [{ type: 'InternalIP', address: '127.0.0.1' }],
      daemonEndpoints: { kubeletEndpoint: { Port: server.address().port } },
    },
  });
}
