import type { Casualty } from '../../shared/domain/ci/comment.ts';
import { commentOn } from '../../shared/domain/ci/comment.ts';
import { isDeath } from '../../shared/domain/verdict/outcome.ts';
import { digest } from '../../shared/lib/digest.ts';
import { SECOND } from '../../shared/lib/time.ts';
import type { Member, Pass } from './pass.ts';
import { hasTimeToWrite, reserveWrite } from './pass.ts';
import { isNotFound } from './systems/send.ts';

/** While a pipeline's jobs are still falling, its edits are gathered. */
const EDIT_EVERY = 20 * SECOND;

function casualtyOf({ job, entry, pod: { verdict, facts } }: Member): Casualty {
  const container = facts.newest?.pod.containers.find(({ name }) => name === verdict.cause?.container);
  return { job, verdict, answer: entry, container };
}

/** Works the pipeline's comment out afresh, and writes it if it differs. Returns when to come back, if it has to wait. */
export async function mendComment(pass: Pass, members: Member[]): Promise<number | undefined> {
  const { deps, id, pipeline, system, client } = pass;
  const { project, comment } = pipeline;
  const dead = members.filter(({ entry }) => entry.died);
  if (!system.comment || dead.length === 0 || !(comment || dead.some(({ pod }) => isDeath(pod.verdict))))
    return undefined;
  const marker = `<!-- podvigil ${digest((await deps.installation()).id, id)} -->`;
  const body = commentOn(dead.map(casualtyOf), marker, deps.config.publicUrl);
  if (comment?.digest === digest(body)) return undefined;
  const isSettled = dead.every(({ entry }) => entry.decision !== 'waiting');
  if (comment && !isSettled && deps.clock.now() < comment.at + EDIT_EVERY) return comment.at + EDIT_EVERY;

  const turn = await reserveWrite(pass, digest(body));
  if (turn !== undefined) return turn;
  const thread = comment?.thread ?? (await client.findThread(pipeline));
  // An earlier run may have added it, and lost the answer.
  const known = comment?.id ?? (await client.findComment(project, thread, marker));
  if (!hasTimeToWrite(pass)) return deps.clock.now();
  const written = await client
    .writeComment(project, thread, known, body)
    // Whoever deleted it does not want it back.
    .catch((error) => (known && isNotFound(error) ? known : Promise.reject(error)));
  await deps.store.pipelines.update(
    id,
    (record) =>
      record && { ...record, comment: { thread, id: written, digest: digest(body), at: deps.clock.now() } },
  );
  return undefined;
}
