/** A pod's task: has the CI system tie a job to it, and passes each new reading of the pod on to the job's pipeline. */

import type { RerunAnswer } from '../../shared/contract.ts';
import { NOT_TIED, notADeath, wait } from '../../shared/domain/ci/decide.ts';
import type { JobPlace } from '../../shared/domain/ci/place.ts';
import { allowsProject, placeOf, readJobUrl } from '../../shared/domain/ci/place.ts';
import { GIVE_UP_AFTER, isWorthAsking, nextLookAt } from '../../shared/domain/ci/progress.ts';
import type { CiJob } from '../../shared/domain/ci/types.ts';
import type { CiProgress, JudgedPodRecord, PodRecord } from '../../shared/domain/records/pod.ts';
import { createdAtOf, isJudged } from '../../shared/domain/records/pod.ts';
import { runnerOf } from '../../shared/domain/runners/all.ts';
import type { CiEvidence } from '../../shared/domain/snapshots/facts.ts';
import { isDeath } from '../../shared/domain/verdict/outcome.ts';
import { digest } from '../../shared/lib/digest.ts';
import { isSameJson } from '../../shared/lib/json.ts';
import { MINUTE } from '../../shared/lib/time.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { judgePod, notePod } from '../../shared/services/pods.ts';
import { editAndSchedule } from '../../shared/services/tasks.ts';
import type { CiClient } from './systems/client.ts';
import { isNotFound } from './systems/send.ts';
import { visit } from './visit.ts';

const CLOCKS_DIFFER_BY = 5 * MINUTE;

/** Makes the CI system's word a fact of the pod's. */
export async function hearEnd(
  deps: Deps,
  pod: JudgedPodRecord,
  fromCi: CiEvidence | undefined,
): Promise<JudgedPodRecord> {
  if (!fromCi || isSameJson(pod.facts.fromCi, fromCi)) return pod;
  const judged = await judgePod(
    deps,
    pod.facts.uid,
    (record) => record && { ...record, facts: { ...record.facts, fromCi } },
  );
  return isJudged(judged) ? judged : pod;
}

async function findJob(client: CiClient, place: JobPlace, pod: JudgedPodRecord) {
  const { namespace, name, labels } = pod.verdict;
  const snapshot = pod.facts.newest?.pod;
  const runner = { namespace, name: (snapshot && runnerOf(labels)?.jobIsOn?.(snapshot)?.name) ?? name };
  const job = await client
    .findJob(place, runner)
    .catch((error) => (isNotFound(error) ? undefined : Promise.reject(error)));
  if (typeof job !== 'object') return job;
  // A project that has moved still answers under its old path, and anyone can give a new pod an old one's name.
  const project = readJobUrl(place.system, job.url)?.project ?? place.project;
  const isNamesake = createdAtOf(pod) > (job.end?.at ?? Infinity) + CLOCKS_DIFFER_BY;
  return allowsProject(place.system, project) && !isNamesake ? job : undefined;
}

/** Returns the id of the pod's entry. With no job it belongs to no pipeline, and only says why nothing is done. */
async function enter(
  deps: Deps,
  { system, project }: JobPlace,
  { verdict }: JudgedPodRecord,
  answer: RerunAnswer,
  job?: CiJob,
) {
  const { store, clock, config } = deps;
  const { uid, pool, namespace, node, labels } = verdict;
  const at = clock.now();
  const expiresAt = at + Math.max(config.historyFor, 2 * GIVE_UP_AFTER);
  const pipeline = job ? digest(system.name, job.pipeline) : uid;
  const id = store.reruns.idOf(pipeline, uid);
  const entry = {
    ...answer,
    uid,
    pool,
    namespace,
    node,
    labels,
    at,
    job,
    died: !job || isDeath(verdict),
    expiresAt,
  };
  await store.reruns.update(id, (old) => (old ? undefined : entry));
  if (job)
    await store.pipelines.update(pipeline, (old) => ({
      ...(old ?? { system: system.name, project, id: job.pipeline }),
      joinedAt: at,
      expiresAt,
    }));
  return id;
}

async function passOn(
  deps: Deps,
  uid: string,
  progress: CiProgress,
  entry: string | undefined,
): Promise<undefined> {
  if (entry)
    await editAndSchedule(
      deps,
      'pipeline',
      deps.store.reruns.pipelineOf(entry),
      (record) => record && { ...record, dueAt: deps.clock.now() },
    );
  await notePod(deps, uid, ({ ci = progress }) => ({
    ci: { ...ci, entry: ci.entry ?? entry, passedOn: progress.reading },
  }));
}

export async function askCi(deps: Deps, uid: string, pod: PodRecord): Promise<number | undefined> {
  const { ci } = pod;
  if (!ci || !isJudged(pod)) return undefined;
  const place = placeOf(deps.config, pod.verdict);
  if (ci.entry || !place || deps.clock.now() > ci.since + GIVE_UP_AFTER)
    return passOn(deps, uid, ci, ci.entry);

  return visit(deps, place.system, async (client) => {
    const job = await findJob(client, place, pod);
    if (job === 'not-yet') return nextLookAt(ci.since, deps.clock.now());
    const heard = await hearEnd(deps, pod, job?.end);
    const entry =
      job && job.end?.result !== 'passed' && isWorthAsking(heard.verdict)
        ? await enter(deps, place, heard, wait('The CI system is being asked.'), job)
        : isDeath(pod.verdict)
          ? await enter(deps, place, heard, job ? notADeath(heard.verdict) : NOT_TIED)
          : undefined;
    return passOn(deps, uid, heard.ci ?? ci, entry);
  });
}
