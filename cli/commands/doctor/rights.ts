import { covers, namespacesOf } from '../../../shared/domain/settings/pools.ts';
import type { Config, Pool } from '../../../shared/domain/settings/types.ts';
import { holdsDrains } from './budgets.ts';

export interface Right {
  verb: string;
  resource: string;
  /** Absent for the core API. Any other may be missing from the cluster. */
  group?: string;
  /** Absent for the whole cluster. */
  namespace?: string;
  /** What is lost without it. Absent for a right that podvigil cannot do without. */
  without?: string;
}

const OWNERS = [
  {
    group: 'batch',
    resource: 'jobs',
    without: 'a Job cannot be waited for, and only its Events say why it removed a pod',
  },
  {
    group: 'kueue.x-k8s.io',
    resource: 'workloads',
    without: 'only Events say why Kueue holds or evicts a workload',
  },
  { group: 'actions.github.com', resource: 'ephemeralrunners', without: "an ARC runner's job is not named" },
];

const REVIEWS: Right[] = [
  { verb: 'create', group: 'authentication.k8s.io', resource: 'tokenreviews', namespace: undefined },
  { verb: 'create', group: 'authorization.k8s.io', resource: 'subjectaccessreviews', namespace: undefined },
];

const isReaping = ({ reap }: Pool) => reap.mode === 'on';

/** One right serves both kinds of Event. */
function rightToCreateEvents(pools: Pool[], namespace: string | undefined): Right {
  const here = pools.filter((pool) => namespace === undefined || covers(pool, namespace));
  const losses = [
    here.some(isReaping) && 'a reap leaves no Kubernetes Event',
    here.some(({ explainOnOwner }) => explainOnOwner) && 'explainOnOwner does nothing',
  ];
  return { verb: 'create', resource: 'events', namespace, without: losses.filter(Boolean).join(', and ') };
}

/** Every right that a config needs, and no other. */
export function rightsFor({ pools, audience }: Config): Right[] {
  const each = (verbs: string[], resource: string, namespaces: (string | undefined)[], without?: string) =>
    namespaces.flatMap((namespace) => verbs.map((verb) => ({ verb, resource, namespace, without })));
  const where = (test: (pool: Pool) => boolean) => namespacesOf(pools.filter(test));
  const watched = namespacesOf(pools);
  return [
    ...each(['get', 'list', 'watch'], 'pods', watched),
    ...each(['delete'], 'pods', where(isReaping)),
    ...each(
      ['patch'],
      'pods',
      where((pool) => pool.protect || holdsDrains(pool)),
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
    ...where((pool) => isReaping(pool) || pool.explainOnOwner).map((namespace) =>
      rightToCreateEvents(pools, namespace),
    ),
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
    ...each(['list'], 'poddisruptionbudgets', where(holdsDrains), 'doctor cannot check the budgets').map(
      (right) => ({ ...right, group: 'policy' }),
    ),
    ...(audience ? REVIEWS : []),
    ...OWNERS.flatMap(({ group, resource, without }) =>
      each(['get', 'list', 'watch'], resource, watched, without).map((right) => ({ ...right, group })),
    ),
  ];
}
