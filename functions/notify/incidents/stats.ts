import { type Common, narrow, summaryOf } from '../../../shared/domain/alerts/common.ts';
import { isOngoing } from '../../../shared/domain/alerts/filter.ts';
import type { IncidentStats } from '../../../shared/domain/alerts/incident.ts';
import { isActive, memberExpiry } from '../../../shared/domain/alerts/incident.ts';
import { isWell } from '../../../shared/domain/alerts/pod-thread.ts';
import type { IncidentRecord, MemberRecord } from '../../../shared/domain/records/alert.ts';
import { chunks } from '../../../shared/lib/concurrency.ts';
import type { Deps } from '../../../shared/services/deps.ts';
import { CONDITIONS } from '../conditions/all.ts';

/** Finds out how an incident stands now. */

const PODS_SHOWN = 20;

export async function statsOf(deps: Deps, incident: IncidentRecord): Promise<IncidentStats> {
  const { condition, sent } = incident;
  if (!condition) return memberStats(deps, incident);
  return {
    count: 0,
    pods: [],
    ...(await CONDITIONS[condition.kind].check(deps, condition.subject, sent !== undefined)),
  };
}

const isPeer = ({ verdict }: MemberRecord) => verdict.cause?.peer !== undefined;
const byInterest = (a: MemberRecord, b: MemberRecord) => Number(isPeer(a)) - Number(isPeer(b)) || b.at - a.at;

async function memberStats(deps: Deps, incident: IncidentRecord): Promise<IncidentStats> {
  let roots: Common | undefined;
  let peers: Common | undefined;
  let shown: MemberRecord[] = [];
  let joinedAt = 0;
  let reruns = 0;
  let rerun: string | undefined;
  const troubled: string[] = [];
  for await (const member of deps.store.members.children(incident.id)) {
    if (member.withdrawn) continue;
    await updateExpiry(deps, incident, member);
    if (isPeer(member)) peers = narrow(peers, member);
    else roots = narrow(roots, member);
    shown = [...shown, member].sort(byInterest).slice(0, PODS_SHOWN);
    if (member.rerun) [reruns, rerun] = [reruns + 1, member.rerun];
    joinedAt = Math.max(joinedAt, member.at);
    if (isOngoing(member.verdict) || member.verdict.state === 'unready') troubled.push(member.verdict.uid);
  }
  // Peers speak only where the pod that failed is not a member, and the cause is still that pod's.
  const common = roots ?? peers;
  const action =
    reruns > 1 ? `podvigil ran ${reruns} of their jobs again; podvigil reruns has the links.` : rerun;
  return {
    count: (roots?.count ?? 0) + (peers?.count ?? 0),
    pods: shown.map(({ verdict }) => verdict),
    words: common && {
      ...common,
      action: action ?? common.action,
      cause: roots?.cause,
      summary: summaryOf(common),
      peers: peers?.count,
    },
    joinedAt,
    reruns: reruns || undefined,
    ...(await howTheyAre(deps, troubled)),
  };
}

/** A recovery sends no notification, so the pods themselves are asked. */
async function howTheyAre(
  { store }: Deps,
  uids: string[],
): Promise<Pick<IncidentStats, 'ongoing' | 'recovered'>> {
  let recovered = false;
  for (const some of chunks(uids, 25)) {
    const verdicts = (await store.pods.getMany(some)).flatMap(({ verdict }) => verdict ?? []);
    if (verdicts.some((verdict) => isOngoing(verdict) && verdict.pool !== null)) return { ongoing: true };
    recovered ||= verdicts.some(isWell);
  }
  return { ongoing: false, recovered };
}

/** Moves a member's expiry if it must move, which it seldom does. */
export async function updateExpiry(
  { store, config, clock }: Deps,
  incident: IncidentRecord,
  member: MemberRecord,
): Promise<void> {
  const expiresAt = memberExpiry(member, isActive(incident), config.historyFor, clock.now());
  if (expiresAt === member.expiresAt) return;
  await store.members.update(`${incident.id}|${member.verdict.uid}`, (old) => old && { ...old, expiresAt });
}
