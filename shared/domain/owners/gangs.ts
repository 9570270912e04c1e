/** Pods that stand and fall together. Add a row for another operator's label. */

import type { OwnerRef } from '../snapshots/owners.ts';

/** A JobSet's Events name it by its UID, so that is its id. Any other gang is known only from this label. */
const GANGS: { label: string; title: string; uidLabel?: string }[] = [
  { label: 'jobset.sigs.k8s.io/jobset-name', title: 'JobSet', uidLabel: 'jobset.sigs.k8s.io/jobset-uid' },
  { label: 'training.kubeflow.org/job-name', title: 'Kubeflow job' },
  { label: 'ray.io/cluster', title: 'Ray cluster' },
  { label: 'kueue.x-k8s.io/pod-group-name', title: 'pod group' },
];

export const isGang = ({ kind }: OwnerRef): boolean => GANGS.some(({ title }) => title === kind);

export function gangOf(
  namespace: string,
  { labels }: { labels: Record<string, string> },
): OwnerRef | undefined {
  for (const { label, title: kind, uidLabel = '' } of GANGS) {
    const name = labels[label] ?? labels[uidLabel];
    if (name) return { id: labels[uidLabel] ?? `${namespace}/${kind}/${name}`, kind, namespace, name };
  }
  return undefined;
}
