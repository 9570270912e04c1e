import { type Common, narrow, summaryOf } from '../../../shared/domain/alerts/common.ts';
import { isOngoing } from '../../../shared/domain/alerts/filter.ts';
import type { IncidentStats } from '../../../shared/domain/alerts/incident.ts';
import type { IncidentRecord, MemberRecord } from '../../../shared/domain/records/alert.ts';
import { poolNamed } from '../../../shared/domain/settings/pools.ts';
import { chunks } from '../../../shared/lib/concurrency.ts';
import type { Deps } from '../../../shared/services/deps.ts';
import { selfTroubles } from '../../../shared/services/self-alerts.ts';
import { readSupply } from '../../../shared/services/supply.ts';
import { SINGLETON_ID } from '../../../shared/store/keys.ts';
import { updateExpiry } from './member-expiry.ts';

/** Finds out how an incident stands now. */

const PODS_SHOWN = 20;

export async function statsOf(deps: Deps, incident: IncidentRecord): Promise<IncidentStats> {
  const { self, shortage, suspect } = incident;
  if (suspect) return suspectStats(deps, suspect);
  if (self) return { count: 0, pods: [], ongoing: (await selfTroubles(deps))[self] !== undefined };
  return shortage ? shortageStats(deps, incident) : memberStats(deps, incident);
}

async function suspectStats({ store }: Deps, node: string): Promise<IncidentStats> {
  const { nodes = {} } = (await store.suspects.get(SINGLETON_ID)) ?? {};
  const ongoing = Object.hasOwn(nodes, node);
  const words = ongoing
    ? {
        summary: nodes[node],
        action: 'Its pods are picked last. podvigil does not cordon.',
        hint: `To keep new pods off it: kubectl cordon ${node}`,
      }
    : { summary: `Node ${node} is no longer a suspect.` };
  return { count: 0, pods: [], ongoing, words };
}

/** It takes a sure shortage to open, and a sure end to resolve. So doubt or a rollout starts the wait anew. */
async function shortageStats(deps: Deps, { pool: name, sent }: IncidentRecord): Promise<IncidentStats> {
  const pool = poolNamed(deps.config, name);
  if (!pool?.minSelectable) return { count: 0, pods: [], ongoing: false };
  const { level, summary } = (await readSupply(deps, pool)) ?? {};
  return {
    count: 0,
    pods: [],
    ongoing: sent ? level !== 'enough' : level === 'short',
    words: { summary, hint: level === 'enough' ? null : `See its pods: podvigil pods --pool ${name}` },
  };
}

const isPeer = ({ verdict }: MemberRecord) => verdict.cause?.peer !== undefined;
const byInterest = (a: MemberRecord, b: MemberRecord) => Number(isPeer(a)) - Number(isPeer(b)) || b.at - a.at;

async function memberStats(deps: Deps, incident: IncidentRecord): Promise<IncidentStats> {
  let roots: Common | undefined;
  let peers: Common | undefined;
  let shown: MemberRecord[] = [];
  let joinedAt = 0;
  const troubled: string[] = [];
  for await (const member of deps.store.members.children(incident.id)) {
    if (member.withdrawn) continue;
    await updateExpiry(deps, incident, member);
    if (isPeer(member)) peers = narrow(peers, member);
    else roots = narrow(roots, member);
    shown = [...shown, member].sort(byInterest).slice(0, PODS_SHOWN);
    joinedAt = Math.max(joinedAt, member.at);
    if (isOngoing(member.verdict)) troubled.push(member.verdict.uid);
  }
  // Peers speak only where the pod that failed is not a member, and the cause is still that pod's.
  const common = roots ?? peers;
  return {
    count: (roots?.count ?? 0) + (peers?.count ?? 0),
    pods: shown.map(({ verdict }) => verdict),
    words: common && { ...common, cause: roots?.cause, summary: summaryOf(common), peers: peers?.count },
    joinedAt,
    ongoing: await isAnyOngoing(deps, troubled),
  };
}

/** A recovery sends no notification, so the pods themselves are asked. */
async function isAnyOngoing({ store }: Deps, uids: string[]): Promise<boolean> {
  for (const some of chunks(uids, 25)) {
    const records = await store.pods.getMany(some);
    if (records.some(({ verdict }) => verdict && isOngoing(verdict) && verdict.pool !== null)) return true;
  }
  return false;
}
