/** Which marks a pod is to bear, and the patch that gets it there. */

import type { Verdict } from '../../contract.ts';
import { earliest, HOUR, iso, parseTime } from '../../lib/time.ts';
import { BUSY_LABEL, CLAIM_PREFIX, PROTECTIONS } from '../facts/marks.ts';
import { isGone } from '../facts/merge-pod.ts';
import type { SlotsRecord } from '../records/lease.ts';
import type { NodeRecord } from '../records/node.ts';
import { poolFor, poolNamed } from '../settings/pools.ts';
import type { Config, Pool } from '../settings/types.ts';
import type { PodFacts } from '../snapshots/facts.ts';
import type { PodSnapshot } from '../snapshots/types.ts';
import { isInterrupted, riskOf } from '../verdict/node-risk.ts';
import { hasWorkEnded } from '../verdict/outcome.ts';
import { leasedSince } from './entries.ts';

const VALUES: Readonly<Record<string, string>> = { [BUSY_LABEL]: 'true', ...PROTECTIONS };

/** The marks that one installation has put on a pod. */
export interface Claim {
  /**
   * When the pod became busy. One process may be about to take the marks off an idle pod while another grants a lease
   * and finds them still there. The new time makes the second patch the pod all the same, and the first then conflicts.
   */
  since: number;
  keys: string[];
}

export const usesMarks = (pool: Pool | undefined): boolean =>
  pool?.protect === true || pool?.holdDrains !== undefined;

/** An installation may be retired, or move, while its pods are busy. So a claim lapses unless it is renewed. */
export const CLAIM_LASTS = HOUR;

interface WrittenClaim extends Claim {
  lapsesAt: number;
}

const renewalOf = ({ lapsesAt }: WrittenClaim) => lapsesAt - CLAIM_LASTS / 2;

function parseClaim(text: string): WrittenClaim {
  const [interval = '', keys = ''] = text.split(' ');
  const [since = 0, lapsesAt = 0] = interval.split('/').map(parseTime);
  return { since, lapsesAt, keys: keys.split(',').filter((key) => Object.hasOwn(VALUES, key)) };
}

export const formatClaim = ({ since, lapsesAt, keys }: WrittenClaim): string =>
  `${iso(since)}/${iso(lapsesAt)} ${keys.join(',')}`.trim();

export function claimOn(pod: PodSnapshot | undefined, installation: string): WrittenClaim | undefined {
  const text = pod?.marks?.[CLAIM_PREFIX + installation];
  return text === undefined ? undefined : parseClaim(text);
}

export interface MarkingContext {
  config: Config;
  installation: string;
  slots: SlotsRecord | undefined;
  node: NodeRecord | undefined;
  now: number;
}

/** `until` is when the answer could next change by time alone. */
function wantedClaim(
  facts: PodFacts,
  pod: PodSnapshot,
  { work }: Verdict,
  { config, slots, node, now }: MarkingContext,
): { claim?: Claim; until?: number } {
  // Work goes on in a pod that has left its pool, and so does its hold.
  const pool = poolFor(config.pools, facts.namespace, pod.labels) ?? poolNamed(config, slots?.pool);
  const runsJob = pool?.holdDrains !== undefined && work === 'running';
  const since = leasedSince(slots) ?? (runsJob ? (pod.createdAt ?? 0) : undefined);
  if (!pool || !usesMarks(pool) || since === undefined) return {};

  const riskChangesAt = riskOf(node?.facts, now)?.until;
  const holdEndsAt = pool.holdDrains && node?.drainingSince && node.drainingSince + pool.holdDrains;
  // Nothing can save an interrupted node. Holding its drain would only cost the pod its SIGTERM.
  if (isInterrupted(node?.facts, now) || (holdEndsAt ?? Infinity) <= now) return { until: riskChangesAt };
  const keys = [...(pool.holdDrains ? [BUSY_LABEL] : []), ...(pool.protect ? Object.keys(PROTECTIONS) : [])];
  return { claim: { since, keys }, until: earliest(holdEndsAt, riskChangesAt) };
}

/** A null value removes its key. */
export type MetadataPatch = { [Part in 'labels' | 'annotations']?: Record<string, string | null> };

const otherClaimsOn = ({ marks = {} }: PodSnapshot, installation: string) =>
  Object.entries(marks)
    .filter(([name]) => name.startsWith(CLAIM_PREFIX) && name !== CLAIM_PREFIX + installation)
    .map(([name, text]) => ({ name, ...parseClaim(text) }));

/**
 * A mark that nobody claims is someone else's, and stays as it is. One that several claim stays until the last lets go.
 * The marks of a lapsed claim fall to whoever finds it.
 */
function patchFor(
  pod: PodSnapshot,
  { installation, now }: MarkingContext,
  wanted: WrittenClaim | undefined,
): MetadataPatch | undefined {
  const { marks = {} } = pod;
  const name = CLAIM_PREFIX + installation;
  const others = otherClaimsOn(pod, installation);
  const lapsed = others.filter(({ lapsesAt }) => lapsesAt <= now);
  const ours = [claimOn(pod, installation), ...lapsed].flatMap((claim) => claim?.keys ?? []);
  const theirs = others.flatMap(({ keys, lapsesAt }) => (lapsesAt > now ? keys : []));
  const keys =
    wanted?.keys.filter((key) => !(key in marks) || ours.includes(key) || theirs.includes(key)) ?? [];

  const changes: Record<string, string | null> = {};
  for (const [key, value] of Object.entries(VALUES)) {
    if (keys.includes(key)) {
      if (!(key in marks)) changes[key] = value;
    } else if (ours.includes(key) && !theirs.includes(key) && marks[key] === value) changes[key] = null;
  }
  const claim = wanted && formatClaim({ ...wanted, keys });
  if (claim !== marks[name]) changes[name] = claim ?? null;
  for (const each of lapsed) changes[each.name] = null;

  if (Object.keys(changes).length === 0) return undefined;
  const { [BUSY_LABEL]: label, ...annotations } = changes;
  return label === undefined ? { annotations } : { labels: { [BUSY_LABEL]: label }, annotations };
}

/** The difference between what a pod bears and what it should. No patch means that they agree. */
export function planMarks(
  facts: PodFacts,
  verdict: Verdict,
  context: MarkingContext,
): { patch?: MetadataPatch; until?: number } {
  const pod = facts.newest?.pod;
  // A job's pod that is being deleted is past holding, and taking its marks off would only cost a request.
  if (!pod || facts.placeholder || isGone(facts) || (pod.deletion && hasWorkEnded(verdict))) return {};
  const { claim, until } = wantedClaim(facts, pod, verdict, context);
  if (!claim && !pod.marks) return { until };

  const { installation, now } = context;
  const own = claimOn(pod, installation);
  const wanted = claim && {
    ...claim,
    lapsesAt: own && renewalOf(own) > now ? own.lapsesAt : now + CLAIM_LASTS,
  };
  const changesAt = [
    own && renewalOf(own),
    ...otherClaimsOn(pod, installation).map(({ lapsesAt }) => lapsesAt),
  ];
  return {
    patch: patchFor(pod, context, wanted),
    until: earliest(until, ...changesAt.filter((at) => at !== undefined && at > now)),
  };
}
