/** The only code that runs a job again. The intent is stored before the request, and a new attempt is looked for first. */

import type { RerunAnswer } from '../../shared/contract.ts';
import type { Candidate } from '../../shared/domain/ci/decide.ts';
import {
  decideReruns,
  distinctJobs,
  mayRunUntil,
  PAUSED,
  ranAgain,
  repeatsWholeRuns,
  wait,
} from '../../shared/domain/ci/decide.ts';
import { coversPool } from '../../shared/domain/ci/place.ts';
import { mayYetJoin, readingOf } from '../../shared/domain/ci/progress.ts';
import type { CiJob, RerunRecord } from '../../shared/domain/ci/types.ts';
import { brakeOn } from '../../shared/domain/pauses.ts';
import { notifyRerun } from '../../shared/domain/pod/notifications.ts';
import { countedFor } from '../../shared/domain/report/ending.ts';
import { judgeInPool } from '../../shared/domain/verdict/judge-in-pool.ts';
import { isDeath } from '../../shared/domain/verdict/outcome.ts';
import { digest } from '../../shared/lib/digest.ts';
import { isSameJson } from '../../shared/lib/json.ts';
import { earliest, SECOND } from '../../shared/lib/time.ts';
import { spendBudget } from '../../shared/services/budget.ts';
import { readBrakes } from '../../shared/services/pauses.ts';
import { notePod } from '../../shared/services/pods.ts';
import { storeEnding } from '../../shared/services/report.ts';
import { hearEnd } from './ask.ts';
import type { Member, Pass } from './pass.ts';
import { hasTimeToWrite, reserveWrite } from './pass.ts';
import { CiError } from './systems/send.ts';

/** By then a heartbeat has vouched for what the table says of a node. */
const HEARD_WITHIN = 7 * SECOND;

/** A refusal stands only for as long as the pod reads as it did. */
export const isUndecided = ({ entry, pod }: Member): boolean =>
  entry.decision === 'waiting' || (entry.decision === 'skipped' && entry.basis !== readingOf(pod.verdict));

async function note(
  { deps: { store }, id }: Pick<Pass, 'deps' | 'id'>,
  member: Member,
  change: Partial<RerunRecord>,
) {
  const { after } = await store.reruns.update(store.reruns.idOf(id, member.entry.uid), (entry) =>
    entry && !isSameJson(entry, { ...entry, ...change }) ? { ...entry, ...change } : undefined,
  );
  member.entry = after ?? member.entry;
}

/** If we crash half-way, the entry is still undecided. Writing it last means that the rest is then repeated, not lost. */
export async function settle(
  pass: Pick<Pass, 'deps' | 'id'>,
  member: Member,
  answer: RerunAnswer,
): Promise<void> {
  const { deps } = pass;
  const { job, entry } = member;
  const { verdict } = member.pod;
  if (answer.decision === 'rerun') {
    const pod = await notePod(deps, verdict.uid, (record) => {
      const ci = { reading: readingOf(verdict), since: entry.at, ...record.ci, rerun: true as const };
      return record.ci?.rerun
        ? undefined
        : notifyRerun({ ...record, ci }, verdict, answer.url, deps.config, deps.clock.now());
    });
    if (pod?.ended && !pod.ended.ofLeases) await storeEnding(deps, verdict.uid, countedFor(pod));
    deps.log.info('ran a job again', { pod: `${verdict.namespace}/${verdict.name}`, url: answer.url });
  }
  const died = entry.died || isDeath(verdict);
  await note(pass, member, { ...answer, job, died, basis: readingOf(verdict) });
  if (died && answer.decision !== 'waiting' && answer.decision !== entry.decision)
    deps.metrics.count('reruns_total', { pool: verdict.pool ?? '', outcome: answer.decision });
}

async function candidatesOf(
  { deps }: Pass,
  members: Member[],
): Promise<(Candidate & { runsUntil: number })[]> {
  const { store, config, clock } = deps;
  const [brakes, { contactAt = 0 }, nodes] = await Promise.all([
    readBrakes(deps, 'reruns'),
    deps.status.read(),
    store.nodes.getEach(members.flatMap(({ pod }) => pod.verdict.node ?? [])),
  ]);
  return members.map(({ entry, job, pod: { facts, verdict } }) => {
    const node = nodes.get(verdict.node ?? '')?.facts;
    const { abandoned } = judgeInPool(config, facts, node, clock.now());
    const runsUntil = mayRunUntil({ verdict, abandoned }, facts, node);
    return {
      runsUntil,
      entry,
      job,
      verdict,
      mayStillRun: contactAt < runsUntil,
      isPaused: brakeOn(brakes, entry.pool) !== undefined,
    };
  });
}

/** A run's jobs often die together, and their pods arrive one by one. A re-run of the first would shut the others out. */
async function expectsMore(
  { deps: { store, clock }, id }: Pass,
  members: Member[],
  jobs: CiJob[],
): Promise<boolean> {
  const namespaces = new Set(members.map(({ entry }) => entry.namespace));
  for (const { id: job, runner: name, end } of jobs) {
    if (!name || !end || end.result === 'passed' || members.some((member) => member.job.id === job)) continue;
    for (const namespace of namespaces) {
      const [newest] = (await store.pods.named({ namespace, name }).page(undefined, 1)).rows;
      const pod = newest && (await store.pods.get(newest.id));
      // It may also have joined since the members were read.
      const hasJoined = pod?.ci?.entry === store.reruns.idOf(id, newest?.id ?? '');
      if (
        pod &&
        (hasJoined
          ? !members.some(({ entry }) => entry.uid === pod.facts.uid)
          : mayYetJoin(pod, end.at ?? 0, clock.now()))
      )
        return true;
    }
  }
  return false;
}

/** One request, for all the members that it repeats. Returns when to try again, if it has to wait its turn. */
async function askForRerun(pass: Pass, members: Member[]): Promise<number | undefined> {
  const { deps, system, client, pipeline } = pass;
  const jobs = distinctJobs(members.map(({ job }) => job)) as [CiJob, ...CiJob[]];
  const each = (step: (member: Member) => Promise<void>) => Promise.all(members.map(step));
  const subject = digest(pass.id, jobs[0].id);
  const turn =
    (await spendBudget(deps, `ci-reruns-${system.name}`, subject, system.rerun.maxPerMinute)) ??
    (repeatsWholeRuns(system) ? await reserveWrite(pass, subject) : undefined);
  if (turn !== undefined) return turn;

  const before = new Map(members.map((member) => [member, member.entry]));
  const withdraw = (...refused: string[]) =>
    each((member) => {
      const { intentAt, refusals = [] } = before.get(member) ?? {};
      return note(pass, member, { intentAt, refusals: [...refusals, ...refused] });
    });
  await each((member) => note(pass, member, { intentAt: deps.clock.now() }));
  // A pause holds at once, and so does a reload, so both are read again as the very last step.
  const brakes = await readBrakes(deps, 'reruns');
  const isPaused = members.some(({ entry }) => brakeOn(brakes, entry.pool));
  if (
    isPaused ||
    !hasTimeToWrite(pass) ||
    !deps.liveConfig.current.ci.some((now) => isSameJson(now, system))
  ) {
    await withdraw();
    if (isPaused) await each((member) => settle(pass, member, PAUSED));
    return deps.clock.now();
  }
  try {
    const url = await client.rerun(pipeline, jobs);
    await each((member) => settle(pass, member, ranAgain(url)));
  } catch (error) {
    if (!(error instanceof CiError) || error.isInDoubt) throw error;
    await (error.isRefusal ? withdraw(error.message) : withdraw());
    // Someone may just have been first, which the next look shows.
    if (!error.isRefusal) throw error;
    deps.metrics.count('ci_failures_total', { system: system.name });
    deps.log.warn('a re-run was refused', { system: system.name, url: jobs[0].url, answer: error.message });
  }
  return undefined;
}

/** Hears how the undecided jobs ended, decides, and acts. Returns when to come back, if a budget or a pod's stop says so. */
export async function rerunJobs(pass: Pass, members: Member[]): Promise<number | undefined> {
  const { deps, system, client, pipeline } = pass;
  const open = members.filter((member) => isUndecided(member) && coversPool(system, member.entry.pool));
  if (open.length === 0) return undefined;
  const jobs = await client.listJobs(pipeline);
  for (const member of open) {
    member.job = jobs.find(({ id }) => id === member.job.id) ?? member.job;
    member.pod = await hearEnd(deps, member.pod, member.job.end);
  }

  const candidates = await candidatesOf(pass, open);
  const situation = { system, jobs, now: deps.clock.now() };
  let decisions = decideReruns(candidates, situation);
  if (decisions.some(({ decision }) => decision === 'due'))
    decisions = decideReruns(candidates, {
      ...situation,
      pipeline: await client.readPipeline(pipeline),
      expectsMore: await expectsMore(pass, members, jobs),
    });

  const requests = new Map<number, Member[]>();
  for (const [at, member] of open.entries()) {
    const answer = decisions[at];
    if (!answer) continue;
    await settle(pass, member, answer.decision === 'due' ? wait('It waits its turn.') : answer);
    const key = repeatsWholeRuns(system) ? pipeline.id : member.job.id;
    if (answer.decision === 'due') requests.set(key, [...(requests.get(key) ?? []), member]);
  }
  for (const together of requests.values()) {
    const turn = await askForRerun(pass, together);
    if (turn !== undefined) return turn;
  }
  return earliest(
    ...candidates.map(({ mayStillRun, runsUntil }) => {
      const knownAt = runsUntil + HEARD_WITHIN;
      return mayStillRun && knownAt > situation.now && knownAt < Infinity ? knownAt : undefined;
    }),
  );
}
