import type { Cause, CauseKind, Work } from '../../../contract.ts';
import { oneLine } from '../../../lib/text.ts';
import { shorten } from '../../facts/shorten.ts';
import type { KubeEvent } from '../../snapshots/types.ts';
import type { Evidence } from '../evidence.ts';

/** A cause, with the words for it. */
export interface Finding {
  kind: CauseKind;
  by?: string;
  reason?: string;
  message?: string;
  container?: string;
  exitCode?: number;
  peer?: Cause['peer'];
  summary: string;
  hint?: string;
  /** When it began, if that is known. */
  at?: number;
  /** Whether another pod would escape it, where its kind does not settle that. */
  retryable?: boolean;
  /** What it means for the job, where its tool says. */
  work?: Work;
  /** Whether something that is in a pod's way tends to clear by itself. Most things do. */
  clears?: 'never' | 'seldom';
}

/** Answers only if the evidence shows its cause. */
export type Rule = (evidence: Evidence) => Finding | undefined;

export function firstFinding(rules: readonly Rule[], evidence: Evidence): Finding | undefined {
  for (const rule of rules) {
    const finding = rule(evidence);
    if (finding) return finding;
  }
  return undefined;
}

const MAX_QUOTE_LENGTH = 240;

export const quote = (message: string, max = MAX_QUOTE_LENGTH): string =>
  shorten(oneLine(message), max).replace(/[.:]$/, '');

/** `Lead: detail.`, or `Lead.` when there is no detail. */
export const sentence = (lead: string, detail?: string): string =>
  detail ? `${lead}: ${quote(detail)}.` : `${lead}.`;

export const lowerFirst = (text: string): string => text.charAt(0).toLowerCase() + text.slice(1);

export const theNode = ({ nodeName }: Evidence): string => (nodeName ? `node ${nodeName}` : 'its node');

export const describePod = ({ facts }: Evidence): string =>
  `kubectl -n ${facts.namespace} describe pod ${facts.name}`;

export const describeNode = ({ nodeName }: Evidence): string =>
  nodeName ? `kubectl describe node ${nodeName}` : 'kubectl get nodes';

type Advice = Partial<Pick<Finding, 'kind' | 'clears'>> & { hint: string };

/** Where the node is to blame, a table's hint gains the way to look at it. */
export function advise(evidence: Evidence, advice: Advice | undefined): Advice | undefined {
  if (advice?.kind !== 'node-fault' && advice?.kind !== 'network') return advice;
  const move = advice.kind === 'node-fault' ? ' Repair or replace the node, and use another until then.' : '';
  return { ...advice, hint: `${advice.hint}${move} See: ${describeNode(evidence)}` };
}

export const fromEvent = ({
  reason,
  message,
  firstAt,
}: KubeEvent): Pick<Finding, 'reason' | 'message' | 'at'> => ({
  reason,
  message,
  at: firstAt,
});

export const listEvents = ({ facts }: Evidence): string =>
  `kubectl -n ${facts.namespace} get events --field-selector involvedObject.name=${facts.name}`;

/** Why a pod that still exists is lost, from when, and until when if that lapses. */
export type Loss = Finding & { at: number; until?: number };

/** What a plain exit turns out to mean. */
export type Meaning = Pick<Finding, 'summary' | 'hint' | 'retryable' | 'work'> & { kind?: 'node-fault' };
