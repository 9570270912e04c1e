import type { Json } from '../../../lib/json.ts';
import { object, objects } from '../../../lib/json.ts';
import { message, word } from '../../facts/project-common.ts';
import type { Patterns } from '../../secrets/mask.ts';
import type { OwnerKind } from './kind.ts';
import { conditionsOf } from './kind.ts';

const MAX_CHECKS = 4;

function projectWorkload(raw: Json, patterns: Patterns) {
  const spec = object(raw.spec);
  return {
    // How much more is needed changes with every other workload in the queue.
    conditions: conditionsOf(raw, /^(QuotaReserved|Evicted)$/, patterns).map((condition) => ({
      ...condition,
      message: condition.message?.replace(/, \S+ more needed/g, ''),
    })),
    suspended: spec.active === false || undefined,
    queue: word(spec.queueName),
    checks: objects(object(raw.status).admissionChecks)
      .filter(({ state }) => state !== 'Ready')
      .slice(0, MAX_CHECKS)
      .map((check) => [word(check.name), message(check.message, patterns)].filter(Boolean).join(': ')),
  };
}

/** Kueue's Workload counts as a fact about the Job or the pod that it admits. */
export const WORKLOAD = {
  group: 'kueue.x-k8s.io',
  resource: 'workloads',
  project: projectWorkload,
  about: (raw) => objects(object(raw.metadata).ownerReferences),
} as const satisfies OwnerKind;
