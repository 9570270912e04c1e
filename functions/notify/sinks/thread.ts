import { type Alert, isResolve } from '../../../shared/domain/alerts/alert.ts';
import { isWell } from '../../../shared/domain/alerts/pod-thread.ts';

/** What the messages about one problem have in common. */
export const threadOf = ({ incident, pods, id }: Alert): string => incident?.id ?? pods[0]?.uid ?? id;

export const endsThread = (alert: Alert): boolean =>
  isResolve(alert) || (!alert.incident && alert.pods.some(isWell));
