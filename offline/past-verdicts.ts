import { CAUSE_KINDS, type CauseKind, type Verdict, WORKS, type Work } from '../shared/contract.ts';
import { type ProjectedEvent, projectEvent, projectEventBody } from '../shared/domain/facts/project-event.ts';
import { subjectOf } from '../shared/domain/owners/events.ts';
import { OUTCOME_ANNOTATION } from '../shared/domain/pod/owner-event.ts';
import type { OwnerRef } from '../shared/domain/snapshots/owners.ts';
import { toCause } from '../shared/domain/verdict/outcome.ts';
import { RUN_IT_AGAIN } from '../shared/domain/verdict/work.ts';
import { integer, type Json, object, string, tryParseJson } from '../shared/lib/json.ts';
import { abridge, oneLine } from '../shared/lib/text.ts';

/** Reads back the Events that `explainOnOwner` leaves on a pod's owner, or on a pod that has none. */

export interface PastVerdict extends ProjectedEvent {
  owner?: OwnerRef;
  kind: CauseKind;
  summary: string;
  hint?: string;
  work: Work;
  retryable: boolean;
  exitCode?: number;
}

export function pastVerdictIn(raw: Json): PastVerdict | undefined {
  if (!/^Pod(Failed|Stuck|Lost|Gone)$/.test(string(raw.reason) ?? '')) return undefined;
  const event = projectEventBody(raw, []);
  const [, name, summary, hint] = /^Pod (\S+): (.+?)(?: Hint: (.+))?$/.exec(oneLine(event.message)) ?? [];
  // A table of Events names no reporter.
  if (!name || !summary || (event.reporter ?? 'podvigil') !== 'podvigil') return undefined;
  const [, written, uid] = /^podvigil-([a-z-]+)\.(.+)$/.exec(event.id) ?? [];
  const kind = CAUSE_KINDS.find((each) => each === written) ?? 'unknown';
  const owner = subjectOf(raw);
  const about: ProjectedEvent['about'] | undefined = owner
    ? { kind: 'Pod', namespace: owner.namespace, name, uid }
    : projectEvent(raw, [])?.about;
  // A pod may own others, and then it also bears their Events.
  if (about?.kind !== 'Pod' || (!owner && abridge(about.name, 100) !== name)) return undefined;
  // What kubectl prints of an Event has no annotations, and then only podvigil's advice says anything of the work.
  const outcome = object(
    tryParseJson(string(object(object(raw.metadata).annotations)[OUTCOME_ANNOTATION]) ?? ''),
  );
  const retryable = (outcome.retryable ?? hint?.startsWith(RUN_IT_AGAIN)) === true;
  const work = WORKS.find((each) => each === outcome.work) ?? (retryable ? 'interrupted' : 'unknown');
  return { about, event, owner, kind, summary, hint, work, retryable, exitCode: integer(outcome.exitCode) };
}

/** podvigil saw the pod itself, so it knew more than the Events that remain, unless the pod's end came later. */
export function withPastVerdict(verdict: Verdict, past: PastVerdict): Verdict {
  const { kind, summary, hint = null, event, owner, work, retryable, exitCode } = past;
  const isExplained = verdict.cause?.kind !== 'unknown' && verdict.cause?.kind !== 'peer-failed';
  if (isExplained && (kind === 'unknown' || event.reason === 'PodStuck')) return verdict;

  return {
    ...verdict,
    owner: owner ? { kind: owner.kind, name: owner.name } : null,
    cause: toCause({
      kind,
      reason: event.reason,
      message: summary,
      exitCode,
    }),
    // A pod that was only stuck or lost has gone since, and the Event does not say how.
    work: work === 'running' || work === 'waiting' ? 'unknown' : work,
    retryable,
    summary,
    hint,
  };
}
