import { covers, namespacesOf } from '../../../shared/domain/settings/pools.ts';
import type { Config, Pool } from '../../../shared/domain/settings/types.ts';

export interface Right {
  verb: string;
  resource: string;
  /** Absent for the whole cluster. */
  namespace?: string;
  /** What is lost without it. Absent for a right that podvigil cannot do without. */
  without?: string;
}

/** Every right that a config needs, and no other. */
export function rightsFor({ pools }: Config): Right[] {
  const each = (verbs: string[], resource: string, namespaces: (string | undefined)[], without?: string) =>
    namespaces.flatMap((namespace) => verbs.map((verb) => ({ verb, resource, namespace, without })));
  const where = (test: (pool: Pool) => boolean) => namespacesOf(pools.filter(test));
  const watched = namespacesOf(pools);
  const reaping = where(({ reap }) => reap.mode === 'on');
  return [
    ...each(['get', 'list', 'watch'], 'pods', watched),
    ...each(['delete'], 'pods', reaping),
    ...each(
      ['patch'],
      'pods',
      where(({ protect }) => protect),
    ),
    ...each(
      ['list', 'watch'],
      'events',
      watched,
      'probe kills, failed mounts and vanished pods go unexplained',
    ),
    ...each(
      ['list', 'watch'],
      'events',
      pools.some((pool) => covers(pool, 'default')) ? [] : ['default'],
      'Events about nodes are missed',
    ),
    ...each(['create'], 'events', reaping, 'a reap leaves no Kubernetes Event'),
    ...each(
      ['get'],
      'pods/log',
      where(({ logTail }) => logTail > 0),
      'no log is saved',
    ),
    ...each(
      ['get', 'list', 'watch'],
      'nodes',
      [undefined],
      'lost nodes are seen late, and the breaker cannot trip',
    ),
  ];
}
