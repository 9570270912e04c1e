import { expect } from 'vitest';
import { status } from './kubelet.ts';

/** Makes Jobs in a world that has the controller manager. */
export function jobsIn({ plane, kubelet }) {
  const path = `/apis/batch/v1/namespaces/${kubelet.namespace}/jobs`;
  const container = { name: 'runner', image: 'runner:1', env: [{ name: 'PASSWORD', value: 'hunter2' }] };
  const jobs = {
    path,
    create: (name, spec = {}, labels = { app: 'runner' }) =>
      plane.kube('POST', path, {
        metadata: { name },
        spec: {
          template: {
            metadata: { labels },
            spec: { nodeName: kubelet.node, restartPolicy: 'Never', containers: [container] },
          },
          ...spec,
        },
      }),
    names: async () => (await plane.kube('GET', path)).items.map(({ metadata }) => metadata.name),
    /** Waits until the Job has that many pods. */
    async pods(name, count) {
      const own = async () => (await kubelet.names()).filter((pod) => pod.startsWith(`${name}-`));
      await expect.poll(own).toHaveLength(count);
      return own();
    },
    /** Creates a Job, and makes its pods ready. */
    async start(name, spec = {}) {
      await jobs.create(name, spec);
      const names = await jobs.pods(name, spec.parallelism ?? 1);
      for (const pod of names) await kubelet.set(pod, status.ready());
      return names;
    },
  };
  return jobs;
}
