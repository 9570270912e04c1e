/** A pipeline's task: follows its jobs to their ends, runs them again, and keeps its one comment true. */

import { NOT_KNOWN, TOO_LATE } from '../../shared/domain/ci/decide.ts';
import { allowsProject, coversPool } from '../../shared/domain/ci/place.ts';
import { GIVE_UP_AFTER, nextLookAt } from '../../shared/domain/ci/progress.ts';
import type { PipelineRecord, RerunRecord } from '../../shared/domain/ci/types.ts';
import { isJudged } from '../../shared/domain/records/pod.ts';
import { earliest, MINUTE, SECOND } from '../../shared/lib/time.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { editAndSchedule, isUntouched } from '../../shared/services/tasks.ts';
import { mendComment } from './comment.ts';
import type { Member } from './pass.ts';
import { isUndecided, rerunJobs, settle } from './rerun.ts';
import { isNotFound } from './systems/send.ts';
import { visit } from './visit.ts';

/** The function's timeout on Lambda. */
const CLAIM_FOR = MINUTE;
const NOT_CONFIGURED = { decision: 'skipped', reason: 'The config no longer covers it.', url: null } as const;

async function membersOf({ store }: Deps, id: string): Promise<Member[]> {
  const entries: RerunRecord[] = [];
  for await (const entry of store.reruns.children(id)) entries.push(entry);
  const pods = await store.pods.getEach(entries.map(({ uid }) => uid));
  return entries.flatMap((entry) => {
    const pod = pods.get(entry.uid);
    return entry.job && isJudged(pod) ? { entry, job: entry.job, pod } : [];
  });
}

async function follow(deps: Deps, id: string, pipeline: PipelineRecord, claimedUntil: number) {
  const { config, clock } = deps;
  const members = await membersOf(deps, id);
  const system = config.ci.find(
    (each) => each.name === pipeline.system && allowsProject(each, pipeline.project),
  );
  const isTooLate = clock.now() > pipeline.joinedAt + GIVE_UP_AFTER + 10 * MINUTE;
  for (const member of members.filter(isUndecided))
    if (isTooLate || !system || !coversPool(system, member.entry.pool))
      await settle({ deps, id }, member, isTooLate ? TOO_LATE : NOT_CONFIGURED);
  if (isTooLate || !system) return undefined;

  const next = await visit(deps, system, async (client) => {
    const pass = { deps, id, pipeline, system, client, claimedUntil };
    try {
      return earliest(await rerunJobs(pass, members), await mendComment(pass, members));
    } catch (error) {
      if (
        !isNotFound(error) ||
        (await client.listJobs(pipeline).then(Boolean, (again) => !isNotFound(again)))
      )
        throw error;
      for (const member of members.filter(isUndecided)) await settle(pass, member, NOT_KNOWN);
      return undefined;
    }
  });
  // A comment that is refused must not slow the re-runs down.
  return earliest(next, members.some(isUndecided) ? nextLookAt(pipeline.joinedAt, clock.now()) : undefined);
}

/**
 * Two replicas may get the same message, and neither a re-run nor a new comment can be repeated. So a run first claims
 * the pipeline, and moves its due time to the claim's end, which also brings it back after a crash.
 */
export async function followPipeline(deps: Deps, id: string): Promise<number | undefined> {
  const { store, clock } = deps;
  const claimedUntil = clock.now() + CLAIM_FOR;
  const { before, after } = await store.pipelines.update(id, (record) =>
    record && (record.claimedUntil ?? 0) <= clock.now()
      ? { ...record, claimedUntil, dueAt: claimedUntil }
      : undefined,
  );
  if (!after || after === before) return after?.claimedUntil && after.claimedUntil + 1;

  let next: number | undefined = clock.now() + 5 * SECOND;
  try {
    next = await follow(deps, id, after, claimedUntil);
  } finally {
    await editAndSchedule(deps, 'pipeline', id, (record) => {
      if (record?.claimedUntil !== claimedUntil) return undefined;
      return {
        ...record,
        claimedUntil: undefined,
        dueAt: isUntouched(record, after) ? next : clock.now(),
      };
    });
  }
  return undefined;
}
