import { Client } from '../../client/client.ts';
import type { ConnectionOptions } from '../../client/connection.ts';
import { ProblemError } from '../../client/errors.ts';
import type {
  JobVerdict,
  JobWait,
  PodDetail,
  PodWait,
  TimelineEntry,
  Verdict,
} from '../../shared/contract.ts';
import { podRefOf } from '../../shared/domain/facts/project-pod.ts';
import { endedLately, outcomeOfPod } from '../../shared/domain/waits.ts';
import { lightFetch } from '../../shared/lib/light-fetch.ts';
import { eventsOfJob, goneJob, gonePod, lacksCulprit, type Past, withGonePods } from './gone.ts';

export const problem = (status: number, code: string, detail: string) =>
  new ProblemError({ title: code, status, code, detail });

const isProblem = (error: unknown, code: string) => error instanceof ProblemError && error.code === code;

/** The client of a service that has only just started. It adds what went before that. */
export class DirectClient extends Client {
  readonly #past: Past;
  protected override fetch = lightFetch;

  constructor(options: ConnectionOptions, past: Past) {
    super(options);
    this.#past = past;
  }

  /** It leaves out the reaper's decision and the job's past, which are for the real service to give. */
  async explainPod(
    uid: string | undefined,
  ): Promise<Verdict & { history: TimelineEntry[] } & Partial<PodDetail>> {
    const { namespace, name } = this.#past;
    if (await this.#exists(uid))
      return { ...(await this.explain(this.#past, { uid })), reap: undefined, oomKills: undefined };
    const gone = await gonePod(this.#past, uid);
    if (gone) return { ...gone.verdict, history: gone.history };
    const which = uid ? `${name} with that UID` : name;
    throw problem(
      404,
      'pod-not-found',
      `Namespace ${namespace} has no pod ${which}, and no Event that you may read tells of one.`,
    );
  }

  override async wait(...[pod, options = {}]: Parameters<Client['wait']>): Promise<PodWait> {
    const { for: goal = 'ready', uid, notUid, createdAfter } = options;
    // As in the service, a wait for readiness is about the next pod of that name.
    const mayBePast = uid !== undefined || (goal !== 'ready' && !createdAfter);
    if (goal !== 'idle' && mayBePast && !(await this.#exists(uid))) {
      const last = (await gonePod(this.#past, uid))?.verdict;
      if (last && last.uid !== notUid && (uid || endedLately(Date.parse(last.since), this.#past.clock.now())))
        return { outcome: outcomeOfPod(goal, last), pod: last, resume: '' };
    }
    return super.wait(pod, options);
  }

  override async explainJob(...args: Parameters<Client['explainJob']>): Promise<JobVerdict> {
    const { namespace, name } = this.#past;
    try {
      return await this.#withGonePods(await super.explainJob(...args));
    } catch (error) {
      if (!isProblem(error, 'job-not-found')) throw error;
      const gone = await goneJob(this.#past);
      if (gone) return gone.job;
      throw problem(
        404,
        'job-not-found',
        `Namespace ${namespace} has no Job ${name}, and no Event that you may read tells of one.`,
      );
    }
  }

  override async waitForJob(...[job, options = {}]: Parameters<Client['waitForJob']>): Promise<JobWait> {
    let answer = await super.waitForJob(job, { ...options, timeout: 0 });
    const gone = answer.job || options.createdAfter ? undefined : await goneJob(this.#past);
    if (gone?.endedAt && endedLately(gone.endedAt, this.#past.clock.now()))
      return { outcome: gone.job.state === 'succeeded' ? 'met' : 'doomed', job: gone.job, resume: '' };
    // The service would hold this answer for news of the pod at fault, but the pods have only just been listed.
    if (answer.job?.state === 'failed') answer.outcome = 'doomed';
    if (answer.outcome === 'timeout') answer = await super.waitForJob(job, options);
    return { ...answer, job: answer.job && (await this.#withGonePods(answer.job)) };
  }

  async #exists(uid: string | undefined): Promise<boolean> {
    const { cluster, namespace, name } = this.#past;
    const raw = await cluster.getPod(namespace, name);
    return raw !== undefined && (uid === undefined || podRefOf(raw).uid === uid);
  }

  async #withGonePods(job: JobVerdict): Promise<JobVerdict> {
    return lacksCulprit(job) ? withGonePods(this.#past, job, await eventsOfJob(this.#past)) : job;
  }
}
