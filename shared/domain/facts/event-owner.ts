import type { ProjectedEvent } from './project-event.ts';

interface Lifetime {
  uid: string;
  createdAt?: number;
  goneAt?: number;
}

/**
 * Which of the pods that bore a name an Event is about. Some Events carry no UID, and go by the pod's
 * lifetime; in the second that two namesakes share, the older one is meant.
 */
export function ownerOf<T extends Lifetime>(
  { about, event }: ProjectedEvent,
  sameNamePods: readonly T[],
): T | undefined {
  if (about.uid) return sameNamePods.find(({ uid }) => uid === about.uid);
  const born = sameNamePods
    .filter(({ createdAt = 0 }) => createdAt <= event.at)
    .sort((a, b) => (a.createdAt ?? 0) - (b.createdAt ?? 0));
  return born.find(({ goneAt }) => goneAt !== undefined && event.at <= goneAt) ?? born.at(-1);
}
