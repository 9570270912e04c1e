import type { Cause, CauseKind, JobIdentity } from '../../contract.ts';
import { isSameJson } from '../../lib/json.ts';
import { plural } from '../../lib/text.ts';
import type { MemberRecord } from '../records/alert.ts';
import { toCause } from '../verdict/outcome.ts';

/** What holds for every one of some pods. Whatever they differ in is null. */
export interface Common {
  count: number;
  /** The name that `hint` may still hold. */
  firstPod: string;
  cause: Cause;
  summary: string | null;
  hint: string | null;
  action: string | null;
  job: JobIdentity | null;
  team: string | null;
}

/** Each is true of every pod with that cause, be it dead or alive. */
const PREDICATES: Record<CauseKind, string> = {
  deleted: 'were deleted',
  preempted: 'were preempted',
  evicted: 'were evicted',
  'node-lost': 'lost their node',
  'node-shutdown': 'were stopped by the shutdown of their node',
  rejected: 'were refused by their node',
  'oom-killed': 'had a container run out of memory',
  'start-error': 'had a container that could not start',
  'exit-error': 'had a container exit',
  'probe-failed': 'failed a probe',
  'deadline-exceeded': 'ran past a deadline',
  'image-pull': 'could not get an image',
  'config-error': 'could not start as they are configured',
  volume: 'had trouble with a volume',
  network: 'had trouble with their network',
  unschedulable: 'could not be scheduled',
  gated: 'were held back from scheduling',
  'not-created': 'could not be created',
  'node-fault': 'met a fault of their node',
  'peer-failed': 'were stopped because a peer failed',
  completed: 'completed',
  unknown: 'met trouble of no known cause',
};

const same = <T>(a: T, b: T): T | null => (isSameJson(a, b) ? a : null);

/** Hints that differ only in their pods' names hold for all. */
const forAnyPod = (hint: string | null, name: string) =>
  hint?.replace(/[\w.-]*\w/g, (word) => (word === name ? 'POD' : word)) ?? null;

/** Only leading sentences: a later one may lean on one that is dropped. */
function sameStart(a: string | null, b: string | null): string | null {
  const [ours = [], theirs = []] = [a, b].map((text) => text?.split(/(?<=\.) (?=[A-Z])/));
  const differsAt = ours.findIndex((sentence, i) => sentence !== theirs[i]);
  return (differsAt < 0 ? ours : ours.slice(0, differsAt)).join(' ') || null;
}

/** Takes one more pod in. */
export function narrow(common: Common | undefined, { verdict, action }: MemberRecord): Common {
  const { name, summary, hint, job, team } = verdict;
  const cause = verdict.cause ?? toCause({ kind: 'unknown' });
  if (!common) return { count: 1, firstPod: name, cause, summary, hint, action, job, team };
  const shared = <Field extends keyof Cause>(field: Field) => same(common.cause[field], cause[field]);
  return {
    count: common.count + 1,
    firstPod: common.firstPod,
    cause: {
      kind: cause.kind,
      by: shared('by'),
      reason: shared('reason'),
      message: shared('message'),
      container: shared('container'),
      exitCode: shared('exitCode'),
      peer: shared('peer') ?? undefined,
    },
    summary: same(common.summary, summary),
    hint:
      same(common.hint, hint) ?? sameStart(forAnyPod(common.hint, common.firstPod), forAnyPod(hint, name)),
    action: same(common.action, action),
    job: same(common.job, job),
    team: same(common.team, team),
  };
}

/** The pods' own summary if they have but one. Otherwise it is made from what their causes share. */
export function summaryOf({ count, cause, summary }: Common): string {
  if (summary !== null) return summary;
  const { kind, by, reason, container, exitCode } = cause;
  const details = [
    by && `by ${by}`,
    reason && `reason ${reason}`,
    container && `container ${container}`,
    exitCode !== null && `exit code ${exitCode}`,
  ].filter(Boolean);
  const shared = details.length > 0 ? ` (${details.join(', ')})` : '';
  return `${plural(count, 'pod')} ${PREDICATES[kind]}${shared}; the details differ from pod to pod.`;
}
