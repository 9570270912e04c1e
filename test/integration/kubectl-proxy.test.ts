import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { apiServer } from '../../shared/adapters/kubernetes/api-server.ts';
import { clusterFromText } from '../../shared/adapters/kubernetes/kubeconfig.ts';

test('a kubeconfig may name plain HTTP on loopback, as kubectl proxy serves', async () => {
  const node = { metadata: { name: 'worker' } };
  const server = createServer((_, response) => response.end(JSON.stringify(node))).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  const kubeconfig = JSON.stringify({
    'current-context': 'proxy',
    contexts: [{ name: 'proxy', context: { cluster: 'proxy' } }],
    clusters: [{ name: 'proxy', cluster: { server: `http://127.0.0.1:${server.address().port}` } }],
  });

  expect(await apiServer(clusterFromText(kubeconfig, 'kubeconfig').connect).getNode('worker')).toEqual(node);
});
