import type { Json } from '../../shared/lib/json.ts';
import { ago, event, pod } from './objects.ts';

/** Small owners, all called `train`. Times are seconds before `NOW`. */

const reference = (kind: string) => ({ kind, name: 'train', uid: `${kind}-1`, controller: true });

export const job = (spec: Json = {}, conditions: Json[] = [], restartPolicy = 'Never') => ({
  apiVersion: 'batch/v1',
  kind: 'Job',
  metadata: { namespace: 'ci', name: 'train', uid: 'Job-1', creationTimestamp: ago(3600) },
  spec: { template: { spec: { restartPolicy, containers: [{ name: 'runner' }] } }, ...spec },
  status: { conditions },
});

export const workload = (conditions: Json[], { spec = {}, status = {} } = {}) => ({
  apiVersion: 'kueue.x-k8s.io/v1beta2',
  kind: 'Workload',
  metadata: { namespace: 'ci', name: 'job-train', uid: 'Workload-1', ownerReferences: [reference('Job')] },
  spec: { queueName: 'gpus', ...spec },
  status: { conditions, ...status },
});

export const podOf = (kind: string, name: string, options: Parameters<typeof pod>[0] = {}, labels = {}) =>
  pod({ ...options, metadata: { name, uid: name, labels, ownerReferences: [reference(kind)] } });

export const eventOf = (kind: string, reason: string, message: string, at = 25) =>
  event(reason, message, at, { kind, name: 'train', uid: `${kind}-1` });
