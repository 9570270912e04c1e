import { digest } from '../../shared/lib/digest.ts';
import { DAY, iso, MINUTE } from '../../shared/lib/time.ts';
import type { RecordedEvent } from './player.ts';

interface Trouble {
  /** A condition that node-problem-detector has set. */
  problem?: string;
  cordoned?: boolean;
}

/** A node that has long been Ready, for pods whose recordings do not bring their own. */
export function nodeLine(name: string, now: number, { problem, cordoned }: Trouble = {}): RecordedEvent {
  const upSince = iso(now - 30 * DAY);
  const conditions = [
    { type: 'Ready', status: 'True', lastTransitionTime: upSince },
    ...(problem ? [{ type: problem, status: 'True', lastTransitionTime: iso(now - 10 * MINUTE) }] : []),
  ];
  return {
    at: now - 30 * DAY,
    type: cordoned ? 'MODIFIED' : 'ADDED',
    object: {
      kind: 'Node',
      metadata: { name, uid: digest(name), creationTimestamp: upSince },
      spec: { unschedulable: cordoned },
      status: { conditions },
    },
  };
}
