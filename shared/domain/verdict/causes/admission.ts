import type { OwnerSnapshot } from '../../snapshots/owners.ts';
import type { Finding } from './finding.ts';
import { sentence } from './finding.ts';

/** Why Kueue has not admitted a workload, from its QuotaReserved condition. */

/** Kueue's older releases give the reason Pending or Inadmissible for all, so the message decides too. */
const NEVER_ADMITTED: { says: RegExp; hint: string }[] = [
  {
    says: /(LocalQueue|ClusterQueue) \S+ (doesn't exist|is terminating or missing)/,
    hint: "Fix the queue's name, or create the queue",
  },
  {
    says: /^ExceedsMaxQuota|> maximum capacity/,
    hint: "It asks for more than its queue can ever give. Ask for less, or raise the queue's quota",
  },
  { says: /namespace doesn't match/i, hint: "Add its namespace to the ClusterQueue's namespaceSelector" },
  {
    says: /^NoMatchingFlavor|unavailable in ClusterQueue|untolerated taint|doesn't match node affinity/,
    hint: "No flavor of its queue suits it. Compare its requests, tolerations and node selector with the queue's flavors",
  },
  {
    says: /^Misconfigured|resources validation failed|LimitRange constraints/,
    hint: 'Fix the workload or its queue',
  },
];

/** A flavor that is only full outweighs those that could never take it, unless it is also too small in another resource. */
function waitsItsTurn(reason = '', message = ''): boolean {
  if (/^(ExceedsMaxQuota|NoMatchingFlavor)$/.test(reason)) return false;
  if (reason.startsWith('WaitingFor') || message.includes('Pending the preemption')) return true;
  const flavors = (lacks: RegExp) => [...message.matchAll(lacks)].map(([, flavor]) => flavor);
  const tooSmall = flavors(/insufficient quota for \S+ in flavor ([\w.-]*\w)/g);
  return flavors(/insufficient unused quota for \S+ in flavor ([\w.-]*\w)/g).some(
    (flavor) => !tooSmall.includes(flavor),
  );
}

export function explainAdmission(namespace: string, workload: OwnerSnapshot): Finding {
  const reserved = workload.conditions.find(({ type }) => type === 'QuotaReserved');
  const { reason, message, at } = reserved ?? {};
  const see = `kubectl -n ${namespace} describe workload ${workload.name}`;
  const finding = { kind: 'gated', by: 'Kueue', reason, message, hint: `See how it stands: ${see}` } as const;
  if (workload.suspended)
    return {
      ...finding,
      summary: 'Its workload is deactivated, so Kueue will not admit it.',
      hint: `Set spec.active to true, or submit it again: ${see}`,
    };
  const eviction = workload.conditions.find(({ type }) => type === 'Evicted');
  // An evicted workload keeps its quota until its pods have stopped.
  if (reserved?.holds && eviction?.holds)
    return {
      ...finding,
      reason: eviction.reason,
      message: eviction.message,
      summary: 'Kueue is putting it back in its queue.',
    };
  if (reserved?.holds)
    return {
      ...finding,
      summary: workload.checks?.length
        ? sentence('It has its quota, and waits for an admission check', workload.checks.join('; '))
        : 'Kueue has reserved its quota, and is about to start it.',
    };

  const words = `${reason} ${message}`;
  const never = waitsItsTurn(reason, message)
    ? undefined
    : NEVER_ADMITTED.find(({ says }) => says.test(words));
  const detail = message?.replace(/^couldn't assign flavors to pod set \S+ /, '');
  if (never)
    return {
      ...finding,
      kind: 'config-error',
      clears: 'seldom',
      at,
      summary: sentence('Kueue cannot admit it', detail),
      hint: `${never.hint}: ${see}`,
    };
  if (/Queue \S+ is (inactive|stopped)/.test(words))
    return {
      ...finding,
      summary: sentence('Its queue admits nothing for now', detail),
      hint: "The queue's conditions say whether it was stopped or lacks something: kubectl describe clusterqueues",
    };
  // Straight after an eviction the condition repeats the eviction's message.
  const isOldNews = eviction?.message === message;
  const lead = `Waiting its turn in Kueue's queue${workload.queue ? ` "${workload.queue}"` : ''}`;
  return { ...finding, summary: sentence(lead, isOldNews ? undefined : detail) };
}
