import { AGE, type Age, parseAge } from './describe-times.ts';

/** Single lines that tell of a pod. */

export interface Named {
  namespace?: string;
  name?: string;
}

export interface PodRow extends Named {
  /** kubectl's STATUS column. */
  status: string;
  ready?: number;
  total?: number;
  restarts?: number;
  restarted?: Age;
  age?: Age;
  ip?: string;
  node?: string;
  disruption?: { reason?: string; message?: string };
}

export const NAME = /[a-z0-9][a-z0-9.-]{0,252}/.source;

/** k9s puts a dot before READY, a delta after what has changed, and its own columns before AGE. */
const POD_ROW = new RegExp(
  `^(?:(?:ADDED|MODIFIED|DELETED)[ \\t]+)?(?:(?<namespace>${NAME})[ \\t]+)?(?:pods?/)?(?<name>${NAME})[ \\t]+(?:[●Ⓕ][ \\t]+)?` +
    `(?<ready>\\d+)/(?<total>\\d+)Δ?[ \\t]+(?<status>[A-Z][\\w:/.-]*)Δ?[ \\t]+(?<restarts>\\d+)(?![\\w.])[Δ↑]?(?: \\((?<restarted>${AGE}) ago\\))?`,
);
const AGE_CELL = new RegExp(`\\s(${AGE})(?!\\S)`);
const WIDE_CELLS = /\s(?:(\d+\.\d+\.\d+\.\d+|[\da-f]*:[\da-f:]+)|<none>|n\/a)\s+([a-z0-9][\w.-]*)?/;

export function parsePodRow(text: string): PodRow | undefined {
  const match = POD_ROW.exec(text);
  if (!match) return undefined;
  const { namespace, name, status = '', ready, total, restarts, restarted } = match.groups ?? {};
  const rest = text.slice(match[0].length);
  const [, ip, node] = WIDE_CELLS.exec(rest) ?? [];
  return {
    namespace,
    name,
    status,
    ready: Number(ready),
    total: Number(total),
    restarts: Number(restarts),
    restarted: parseAge(restarted),
    age: parseAge(AGE_CELL.exec(rest)?.[1]),
    ip,
    node,
  };
}

/** GitLab Runner quotes the pod's DisruptionTarget condition. A mail may have wrapped the line. */
const GITLAB_LINE = new RegExp(
  `^[^\\n]{0,300}?\\bpod\\s+"(${NAME})/(${NAME})"\\s+is\\s+(?:(?:being\\s+)?deleted|disrupted:\\s+reason\\s+"(\\w+)"(?:,\\s+message\\s+"((?:[^"\\\\\`]|\\\\.)*))?)`,
);

export function parseGitLabLine(text: string): (PodRow & { length: number }) | undefined {
  const [whole, namespace, name, reason, quoted] = GITLAB_LINE.exec(text) ?? [];
  if (!whole) return undefined;
  const message = quoted?.replace(/\\[nt]|\n/g, ' ').replace(/\\(.)/g, '$1');
  const disruption = reason ? { reason, message } : undefined;
  return { namespace, name, status: 'Terminating', disruption, length: whole.length };
}

const NAMESPACE_FLAG = new RegExp(`\\s(?:-n|--namespace)[ =]?(${NAME})`);
const DESCRIBED = new RegExp(
  `\\sdescribe\\s+(?:(?:pods?|po|jobs?)[ /]+)?(?!(?:pods?|po|jobs?)\\b)(${NAME})(?!\\S)`,
);

/** What a kubectl command asked about, which its output may not repeat. */
export function parsePrompt(text: string): Named {
  return {
    namespace: NAMESPACE_FLAG.exec(text)?.[1],
    name: DESCRIBED.exec(text.replace(NAMESPACE_FLAG, ''))?.[1],
  };
}
