import type { Cause, CauseKind } from '../../../contract.ts';
import { abridge, oneLine } from '../../../lib/text.ts';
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
  /** It would happen again on another pod, whatever its kind suggests. */
  ownFault?: true;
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

export const quote = (message: string): string =>
  abridge(oneLine(message).replace(/[.:]$/, ''), MAX_QUOTE_LENGTH);

/** `Lead: detail.`, or `Lead.` when there is no detail. */
export const sentence = (lead: string, detail?: string): string =>
  detail ? `${lead}: ${quote(detail)}.` : `${lead}.`;

export const lowerFirst = (text: string): string => text.charAt(0).toLowerCase() + text.slice(1);

export const theNode = ({ nodeName }: Evidence): string => (nodeName ? `node ${nodeName}` : 'its node');

export const describePod = ({ facts }: Evidence): string =>
  `kubectl -n ${facts.namespace} describe pod ${facts.name}`;

export const describeNode = ({ nodeName }: Evidence): string =>
  nodeName ? `kubectl describe node ${nodeName}` : 'kubectl get nodes';

export const listEvents = ({ facts }: Evidence): string =>
  `kubectl -n ${facts.namespace} get events --field-selector involvedObject.name=${facts.name}`;
