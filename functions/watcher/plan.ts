import type { NamespaceTrouble } from '../../shared/domain/freshness.ts';
import { kindOfResource, WATCHED_KINDS } from '../../shared/domain/owners/kinds/all.ts';
import type { Checkpoint } from '../../shared/domain/records/watcher.ts';
import { areSamePools, fingerprintsOf, namespacesOf } from '../../shared/domain/settings/pools.ts';
import type { Config } from '../../shared/domain/settings/types.ts';
import { truncate } from '../../shared/lib/text.ts';
import { HOUR, liesAhead } from '../../shared/lib/time.ts';
import type { Scope } from '../../shared/ports/cluster.ts';

/** The watcher's decisions: what to watch and from where, and what to say of itself. */

export type RelistReason = 'config-changed' | 'incomplete' | 'scheduled';

export interface WatchPlan {
  scope: Scope;
  position: string | undefined;
  mustList: boolean;
}

export const scopeKey = ({ resource, namespace }: Scope): string => `${resource}/${namespace ?? '*'}`;

export const isOfOwners = ({ resource }: Scope): boolean => kindOfResource(resource) !== undefined;

function scopesOf({ pools }: Config): Scope[] {
  const namespaces = namespacesOf(pools);
  const scopes = namespaces.flatMap((namespace): Scope[] => [
    { resource: 'pods', namespace },
    { resource: 'events', namespace },
    ...Object.values(WATCHED_KINDS).map(({ resource }) => ({ resource, namespace })),
  ]);
  // Events about nodes land in `default`.
  const seesNodeEvents = namespaces.includes(undefined) || namespaces.includes('default');
  const nodeEvents: Scope[] = seesNodeEvents
    ? []
    : [{ resource: 'events', namespace: 'default', fieldSelector: 'involvedObject.kind=Node' }];
  return [{ resource: 'nodes' }, ...scopes, ...nodeEvents];
}

function relistReason(
  from: Checkpoint | undefined,
  pools: Checkpoint['pools'],
  now: number,
): RelistReason | undefined {
  if (!from || !areSamePools(from.pools, pools)) return 'config-changed';
  if (from.incomplete) return 'incomplete';
  return from.relistAt <= now || liesAhead(from.relistAt, now + HOUR) ? 'scheduled' : undefined;
}

export function planSession(
  from: Checkpoint | undefined,
  config: Config,
  now: number,
  repeatListAfterMs: number,
): { checkpoint: Checkpoint; watches: WatchPlan[] } {
  const pools = fingerprintsOf(config);
  const reason = relistReason(from, pools, now);
  const { epoch = 0, positions = {} } = from ?? {};
  const relistAt =
    from && !reason ? from.relistAt : now + (reason === 'scheduled' ? HOUR : repeatListAfterMs);
  const watches = scopesOf(config).map((scope) => {
    const isEvents = scope.resource === 'events';
    // Pods that a changed config takes in need the Events that were passed over.
    const position = isEvents && reason === 'config-changed' ? undefined : positions[scopeKey(scope)];
    return { scope, position, mustList: position === undefined || (reason !== undefined && !isEvents) };
  });
  return { checkpoint: { epoch, positions, pools, relistAt }, watches };
}

const MAX_BEHIND = 100;

/** The state of the watches as a whole, and the namespaces that it leaves out. A forbidden watch, or an owner's, is done without. */
export function overallState(all: { scope: Scope; state: WatchState; fault: string }[]): {
  state: WatchState;
  behind: NamespaceTrouble[];
} {
  const watches = all.filter(({ scope }) => !isOfOwners(scope));
  // The Events about nodes are in a namespace, but bear on all.
  const namespaceOf = ({ namespace, fieldSelector }: Scope) => (fieldSelector ? undefined : namespace);
  const failing = watches.filter(({ state }) => state === 'failing');
  const faults = new Map(failing.map(({ scope, fault }) => [namespaceOf(scope), fault]));
  const others = watches.filter(({ scope }) => !faults.has(namespaceOf(scope)));
  if (
    faults.has(undefined) ||
    faults.size > MAX_BEHIND ||
    !others.some(({ scope }) => scope.resource === 'pods')
  )
    return { state: 'failing', behind: [] };
  return {
    state: others.some(({ state }) => state === 'syncing') ? 'syncing' : 'live',
    behind: [...faults].map(([namespace = '', fault]) => ({ namespace, reason: truncate(fault, 240) })),
  };
}

/** `answered`: the API server answered a ping. `wasSynced`: the last heartbeat said that the table is caught up. */
export function nextStep(
  state: WatchState,
  answered: boolean,
  wasSynced: boolean,
): 'wait' | 'report-outage' | 'reconnect' | 'report-synced' {
  if (state === 'syncing') return 'wait';
  if (state === 'failing') return 'report-outage';
  // The server may answer again long before a watch on a dead connection times out.
  if (!answered) return wasSynced ? 'reconnect' : 'report-outage';
  return 'report-synced';
}

export type WatchState = 'syncing' | 'live' | 'failing' | 'forbidden';
