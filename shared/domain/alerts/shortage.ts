import { plural } from '../../lib/text.ts';
import { fill } from '../labels/template.ts';
import type { PodSummary } from '../records/pod.ts';
import { covers } from '../settings/pools.ts';
import type { Pool, SinkConfig } from '../settings/types.ts';

/** `minSelectable`: when a pool has too few pods to pick from, and who hears of it. */

export interface Supply {
  /** `rolling` is short too, but only by pods that a rollout is replacing. */
  level: 'enough' | 'rolling' | 'short';
  summary: string;
}

/** Undefined where it differs from pod to pod. */
const teamIn = ({ team = '{namespace}' }: Pool, namespace: string) =>
  fill(team, { namespace, name: '', labels: {} });

/** A pool that teams share is each one's, so a team's sink is spared only a pool that is known to be another's. */
export function hearsOfShortage(sink: SinkConfig, pool: Pool): boolean {
  if (!sink.shortages || !pool.minSelectable || sink.pools?.includes(pool.name) === false) return false;
  // The empty name stands for any namespace.
  const namespaces =
    sink.namespaces?.filter((each) => covers(pool, each)) ??
    (pool.namespaces === '*' ? [''] : pool.namespaces);
  return namespaces
    .map((namespace) => teamIn(pool, namespace))
    .some((team) => team === undefined || (sink.teams?.includes(team) ?? true));
}

function describeOthers(pods: PodSummary[]): string {
  const counts = new Map<string, number>();
  for (const { state, cause } of pods) {
    const kind =
      state === 'ready' ? 'on a node that is being removed' : `${state}${cause ? ` (${cause})` : ''}`;
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
  }
  const commonest = [...counts].sort(([, a], [, b]) => b - a).slice(0, 3);
  return commonest.map(([kind, count]) => `${count} ${count === 1 ? 'is' : 'are'} ${kind}`).join(', ');
}

/** `pods` are the pool's living ones, and those that went lately. */
export function supplyOf({ name, minSelectable = 0 }: Pool, pods: PodSummary[]): Supply {
  const count = (test: (pod: PodSummary) => boolean) => pods.filter(test).length;
  const selectable = count((pod) => pod.selectable);
  if (selectable >= minSelectable)
    return { level: 'enough', summary: `Pool ${name} has enough selectable pods again.` };

  // A replacement is a pod that starts unhindered after a plain delete. With no pod at work, that is no excuse.
  const replacements = Math.min(
    count(({ state, cause }) => state === 'starting' && cause === null),
    count(({ cause }) => cause === 'deleted'),
  );
  const others = describeOthers(pods.filter((pod) => !pod.selectable && pod.state !== 'gone'));
  return {
    level: selectable > 0 && selectable + replacements >= minSelectable ? 'rolling' : 'short',
    summary: `Pool ${name} has ${plural(selectable, 'selectable pod')} and needs ${minSelectable}${others && `; ${others}`}.`,
  };
}
