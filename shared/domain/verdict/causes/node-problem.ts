/** A node's health conditions, as the cause of a container's end or as something to know beside it. */

import { MINUTE } from '../../../lib/time.ts';
import { describeProblem } from '../../facts/node-problems.ts';
import type { SignalName } from '../../logs/signals.ts';
import type { Exit, NodeProblem } from '../../snapshots/types.ts';
import type { Evidence } from '../evidence.ts';
import type { Meaning } from './finding.ts';
import { describeNode } from './finding.ts';

/** A job that outlives a fault for longer did not depend on what broke. */
const KILLS_WITHIN = 5 * MINUTE;
/** A checker polls, so its word may come after the end. */
const NOTICED_WITHIN = 2 * MINUTE;

/** What is known of the end beside its code. `unseen` is one that the runtime did not see. */
type Symptom = SignalName | 'unseen' | undefined;

/** The symptoms that a broken part gives. `plain` is an exit of which nothing more is known. */
const SYMPTOMS: Partial<Record<NodeProblem['part'], (Symptom | 'plain')[]>> = {
  GPU: ['plain', 'peer-lost', 'gpu-hardware', 'gpu-driver'],
  disk: ['plain', 'unseen', 'permission'],
  hardware: ['plain', 'unseen'],
  network: ['peer-lost', 'network', 'dns'],
  runtime: ['unseen', 'docker-daemon'],
};

/** With `isExplained`, the end has another account, and a condition is only mentioned. */
export function nodeProblemBehind(
  evidence: Evidence,
  exit: Exit,
  symptom: Symptom,
  isExplained = false,
): Meaning | undefined {
  const { facts, nodeFacts, pod } = evidence;
  const { startedAt = pod.startedAt ?? Infinity, finishedAt = facts.memory.deletion?.requestedAt } = exit;
  const usesGpu = (pod.requests?.gpu ?? 0) > 0;
  const mayMatter = ({ part, since = 0 }: NodeProblem) =>
    (part !== 'GPU' || usesGpu || pod.resourceClaims || pod.noSpec) &&
    since <= (finishedAt ?? Infinity) + NOTICED_WITHIN;
  const from = Math.max(startedAt, (finishedAt ?? Infinity) - KILLS_WITHIN);
  const recent = (nodeFacts?.problems ?? []).filter((each) => mayMatter(each) && (each.since ?? 0) >= from);

  const cause = recent.find(
    ({ kills, part }) =>
      kills && !isExplained && (part !== 'GPU' || usesGpu) && SYMPTOMS[part]?.includes(symptom ?? 'plain'),
  );
  if (cause)
    return {
      kind: 'node-fault',
      retryable: true,
      summary: `At about that time node ${nodeFacts?.name} reported ${describeProblem(cause)}.`,
      hint: `Repair or replace the node, and use another until then. See: ${describeNode(evidence)}`,
    };
  const other = recent[0] ?? nodeFacts?.newest?.node?.problems?.find(mayMatter);
  return (
    other && {
      summary: `Node ${nodeFacts?.name} reported ${describeProblem(other)}, which is not known to be the cause.`,
    }
  );
}
