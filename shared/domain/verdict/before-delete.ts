import { SECOND } from '../../lib/time.ts';
import { looksKilled } from '../facts/containers.ts';
import type { Container } from '../snapshots/types.ts';
import type { Evidence } from './evidence.ts';

/** A delete overwrites what a container was waiting for, and its last state. This puts them back. */
function containerBefore({ facts }: Evidence, container: Container, requestedAt: number): Container {
  const { name, restarts, running, exit } = container;
  const { runs, undisturbed } = facts.memory;
  const blocked = undisturbed?.blocked;
  const hasRunSince = running || (exit?.startedAt ?? 0) > (blocked?.lastExit?.startedAt ?? 0);
  if (blocked?.name === name && blocked.restarts === restarts && !hasRunSince) return blocked;

  const lastExit =
    container.lastExit ?? runs.find((run) => run.container === name && run.number === restarts - 1);
  if (!exit) return { ...container, lastExit };
  // The kubelet invents this exit for a container that it cannot find.
  if (exit.reason === 'ContainerStatusUnknown') return { ...container, exit: undefined, lastExit: undefined };
  // The kubelet's closing delete can hide by some seconds when the first one came.
  const wasStopped = (exit.finishedAt ?? Infinity) >= requestedAt - (looksKilled(exit) ? 10 * SECOND : 0);
  return wasStopped
    ? { ...container, exit: undefined, running: { since: exit.startedAt }, lastExit }
    : { ...container, lastExit };
}

/** The evidence as it stood when the pod's delete was asked for. `goneAt` stays, since hints depend on it. */
export function beforeDelete(evidence: Evidence, requestedAt: number): Evidence {
  const { node } = evidence;
  const byThen = (time: number | undefined) => (time !== undefined && time <= requestedAt ? time : undefined);
  const containers = evidence.pod.containers.map((each) => containerBefore(evidence, each, requestedAt));
  return {
    ...evidence,
    now: requestedAt,
    node: {
      ...node,
      downSince: byThen(node.downSince),
      goneSince: byThen(node.goneSince),
      rebootedAt: byThen(node.rebootedAt),
    },
    pod: { ...evidence.pod, deletion: undefined, containers },
    main: containers.find(({ name }) => name === evidence.main?.name),
    end: undefined,
  };
}
