/** What went before a direct command began is read from Events, as `explain -f` does. */

import type { Explanation } from '../../offline/explain-file.ts';
import { pastVerdictIn } from '../../offline/past-verdicts.ts';
import type { JobVerdict } from '../../shared/contract.ts';
import { projectEventBody } from '../../shared/domain/facts/project-event.ts';
import { subjectOf, topicOf } from '../../shared/domain/owners/events.ts';
import type { KubeEvent } from '../../shared/domain/snapshots/types.ts';
import { isDeath, toCause } from '../../shared/domain/verdict/outcome.ts';
import { hasKubeStatus } from '../../shared/lib/errors.ts';
import type { Json } from '../../shared/lib/json.ts';
import type { Clock } from '../../shared/ports/clock.ts';
import type { Cluster, ListPage, Scope } from '../../shared/ports/cluster.ts';
import { listAll } from './narrowed-cluster.ts';
import { eventsOf, type Target } from './scopes.ts';

export interface Past extends Target {
  cluster: Cluster;
  clock: Clock;
  /** Asked for at the start, if the pod was missing then. */
  podEvents?: Promise<Json[]>;
}

/** Each takes a request for its Events. */
const MAX_GONE_PODS = 5;

const itemsOf = (listing: Promise<ListPage>): Promise<Json[]> =>
  listing.then(
    ({ items }) => items,
    (error) => (hasKubeStatus(error, 403) ? [] : Promise.reject(error)),
  );

const eventsIn = ({ cluster }: Past, scope: Scope) => itemsOf(listAll(cluster, scope));

/** Nothing says whose pod it was, so podvigil's Events are asked for by their source. */
export async function eventsOfPod({ namespace, name }: Target, list: (scope: Scope) => Promise<ListPage>) {
  const left: Scope = { resource: 'events', namespace, fieldSelector: 'source=podvigil' };
  return (
    await Promise.all([eventsOf(namespace, 'Pod', name), left].map((each) => itemsOf(list(each))))
  ).flat();
}

/** Oldest first. */
async function explained({ clock }: Past, events: Json[]): Promise<Explanation[]> {
  const lines = events.map((event) => ({ object: { ...event, kind: 'Event' } }));
  const { explainLines } = await import('../../offline/explain-file.ts');
  const found = await explainLines(lines, { now: clock.now() });
  return found.sort((a, b) => Date.parse(a.verdict.since) - Date.parse(b.verdict.since));
}

export async function gonePod(past: Past, uid: string | undefined): Promise<Explanation | undefined> {
  const events = past.podEvents ?? eventsOfPod(past, (scope) => listAll(past.cluster, scope));
  const found = await explained(past, await events);
  return found.findLast(({ verdict }) => verdict.name === past.name && verdict.uid === (uid ?? verdict.uid));
}

/** `uid` is that of its Job. */
export type JobEvent = KubeEvent & { uid: string | undefined; raw: Json };

/** Those of every Job that lately bore the name, oldest first. */
export async function eventsOfJob(past: Past): Promise<JobEvent[]> {
  const found = await eventsIn(past, eventsOf(past.namespace, 'Job', past.name));
  return found
    .map((raw) => ({ ...projectEventBody(raw, []), uid: subjectOf(raw)?.id, raw }))
    .sort((a, b) => a.at - b.at);
}

export const lacksCulprit = ({ state, cause }: JobVerdict): boolean =>
  state === 'failed' && cause?.kind === 'unknown';

/** A failed Job that has lost its pods may still bear podvigil's word on them, and they may have Events of their own. */
export async function withGonePods(past: Past, job: JobVerdict, all: JobEvent[]): Promise<JobVerdict> {
  const events = all.filter(({ uid }) => uid === job.uid);
  const created = events
    .flatMap(({ message }) => message.match(/^Created pod: ([a-z0-9.-]+)$/)?.[1] ?? [])
    .filter((name) => job.pods.every((pod) => pod.name !== name))
    .slice(-MAX_GONE_PODS);
  const own = await Promise.all(created.map((name) => eventsIn(past, eventsOf(past.namespace, 'Pod', name))));
  const left = events.flatMap(({ raw }) => (pastVerdictIn(raw) ? [raw] : []));
  const gone = (await explained(past, [...own.flat(), ...left]))
    .map(({ verdict }) => verdict)
    .filter(({ uid }) => job.pods.every((pod) => pod.uid !== uid))
    .reverse();
  // The Job's end deletes its other pods, and Events do not tell those deletes from any other.
  const culprit = gone.find(
    (pod) => isDeath(pod) && pod.cause && !/^(peer-failed|deleted|unknown)$/.test(pod.cause.kind),
  );
  if (!culprit) return { ...job, pods: [...job.pods, ...gone] };
  const { name, cause, summary, hint, retryable } = culprit;
  return {
    ...job,
    cause,
    summary: `The Job failed (${job.cause?.reason}) because of pod ${name}, which has gone. ${summary}`,
    hint,
    retryable,
    pods: [culprit, ...job.pods, ...gone.filter((pod) => pod !== culprit)],
  };
}

function endingIn(end: JobEvent | undefined): Pick<JobVerdict, 'state' | 'cause' | 'summary' | 'hint'> {
  if (!end)
    return {
      state: 'failed',
      cause: toCause({ kind: 'deleted' }),
      summary: 'The Job was deleted, and no Event says that it had finished.',
      hint: 'Look for its results before you submit it again.',
    };
  const { reason, message } = end;
  if (reason === 'Completed')
    return { state: 'succeeded', cause: toCause({ kind: 'completed' }), summary: 'Completed.', hint: null };
  return {
    state: 'failed',
    cause: toCause({
      kind: topicOf('Job', end) === 'deadline' ? 'deadline-exceeded' : 'unknown',
      reason,
      message,
    }),
    summary: `The Job failed (${reason}), and has since been deleted.`,
    hint: null,
  };
}

/** The last Job of the name, which has been deleted. `endedAt` is known only if it had finished. */
export async function goneJob(past: Past): Promise<{ job: JobVerdict; endedAt?: number } | undefined> {
  const events = await eventsOfJob(past);
  const uid = events.at(-1)?.uid;
  if (!uid) return undefined;
  const end = events.findLast(
    (event) =>
      event.uid === uid &&
      (event.reason === 'Completed' || /^(failure|deadline)$/.test(topicOf('Job', event) ?? '')),
  );
  const { namespace, name } = past;
  const job = { namespace, name, uid, ...endingIn(end), retryable: false, pods: [] };
  return { job: lacksCulprit(job) ? await withGonePods(past, job, events) : job, endedAt: end?.at };
}
