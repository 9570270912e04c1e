import { findCluster } from '../../shared/adapters/kubernetes/kubeconfig.ts';
import { type Json, object } from '../../shared/lib/json.ts';
import { MINUTE } from '../../shared/lib/time.ts';
import { hasCluster, startControlPlane } from './borrowed.mjs';
import { client } from './client.ts';
import { times } from './measure.ts';
import type { Run } from './run.ts';
import { lastPodOf, nodeObject, story } from './stories.ts';

const NODES = 50;
const WRITERS = 32;

const recorded = (name: 'healthy' | 'exit-1'): Json =>
  JSON.parse(
    lastPodOf(story(name, Date.now() - MINUTE)).text({ namespace: '', name: '', uid: '', node: '' }),
  );

/** A real etcd and kube-apiserver. There is no kubelet, so this writes the statuses that a real one wrote. */
export async function realCluster(run: Run) {
  if (!hasCluster) throw new Error('etcd and kube-apiserver are missing; `npm test` installs them');
  const { kubeconfig, stop } = await startControlPlane();
  run.onEnd(stop);
  const { server, agents, headers } = await findCluster({ kubeconfig }, {}).connect();
  run.onEnd(() => agents.calls.destroy());
  const send = client(server, agents.calls, headers);
  await times(NODES, WRITERS, (i) =>
    send('POST', '/api/v1/nodes', { ...nodeObject(''), metadata: { name: `node-${i}` } }),
  );
  const [healthy, failed] = [recorded('healthy'), recorded('exit-1')];
  const statuses = { ready: healthy.status, failed: failed.status };

  async function namespace(name: string) {
    await send('POST', '/api/v1/namespaces', { metadata: { name } });
    const path = `/api/v1/namespaces/${name}/pods`;
    const pods = {
      path,
      create: (i: number) =>
        send('POST', path, {
          metadata: { name: `runner-${i}`, labels: { app: 'runner' } },
          spec: { ...object(healthy.spec), nodeName: `node-${i % NODES}` },
        }),
      set: (i: number, state: keyof typeof statuses) =>
        send('PATCH', `${path}/runner-${i}/status`, { status: statuses[state] }),
      delete: (i: number) => send('DELETE', `${path}/runner-${i}`, { gracePeriodSeconds: 0 }),
      /** Creates pods and takes each through the states, as fast as the API server allows. */
      fill: (count: number, ...states: (keyof typeof statuses)[]): Promise<void> =>
        times(count, WRITERS, async (i) => {
          await pods.create(i);
          for (const state of states) await pods.set(i, state);
        }),
    };
    return pods;
  }
  return { kubeconfig, send, namespace };
}
