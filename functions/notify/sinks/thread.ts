import type { Alert } from '../../../shared/domain/alerts/alert.ts';

/** What the messages about one problem have in common. */
export const threadOf = ({ incident, pods, id }: Alert): string => incident?.id ?? pods[0]?.uid ?? id;

/** A reap does not end a pod's alert: it clears the pod away, not the reason it died. */
export const endsThread = ({ incident, pods }: Alert): boolean =>
  incident ? incident.status === 'resolved' : pods[0]?.state === 'ready' || pods[0]?.state === 'succeeded';
