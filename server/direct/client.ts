import { Client } from '../../client/client.ts';
import type { ConnectionOptions } from '../../client/connection.ts';
import { ProblemError } from '../../client/errors.ts';
import { type Explanation, explainLines } from '../../offline/explain-file.ts';
import { pastVerdictIn } from '../../offline/past-verdicts.ts';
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
import { hasKubeStatus } from '../../shared/lib/errors.ts';
import type { Json } from '../../shared/lib/json.ts';
import type { Clock } from '../../shared/ports/clock.ts';
import type { Cluster, Scope } from '../../shared/ports/cluster.ts';
import { listAll } from './narrowed-cluster.ts';
import { eventsOf, type Target } from './scopes.ts';

export const problem = (status: number, code: string, detail: string) =>
  new ProblemError({ title: code, status, code, detail });

const isProblem = (error: unknown, code: string) => error instanceof ProblemError && error.code === code;

/** The client of a service that has only just started. What went before that is read from Events, as `explain -f` does. */
export class DirectClient extends Client {
  readonly #cluster: Cluster;
  readonly #clock: Clock;
  readonly #target: Target;

  constructor(options: ConnectionOptions, cluster: Cluster, clock: Clock, target: Target) {
    super(options);
    this.#cluster = cluster;
    this.#clock = clock;
    this.#target = target;
  }

  /** It leaves out the reaper's decision and the job's past, which are for the real service to give. */
  async explainPod(
    uid: string | undefined,
  ): Promise<Verdict & { history: TimelineEntry[] } & Partial<PodDetail>> {
    const { namespace, name } = this.#target;
    if (await this.#exists(uid))
      return { ...(await this.explain(this.#target, { uid })), reap: undefined, oomKills: undefined };
    const gone = await this.#gonePod(uid);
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
      const last = (await this.#gonePod(uid))?.verdict;
      if (last && last.uid !== notUid && (uid || endedLately(Date.parse(last.since), this.#clock.now())))
        return { outcome: outcomeOfPod(goal, last), pod: last, resume: '' };
    }
    return super.wait(pod, options);
  }

  override async explainJob(...args: Parameters<Client['explainJob']>): Promise<JobVerdict> {
    const { namespace, name } = this.#target;
    const job = await super.explainJob(...args).catch((error) => {
      throw isProblem(error, 'job-not-found')
        ? problem(404, 'job-not-found', `Namespace ${namespace} has no Job ${name}.`)
        : error;
    });
    return this.#withGonePod(job);
  }

  override async waitForJob(...args: Parameters<Client['waitForJob']>): Promise<JobWait> {
    const answer = await super.waitForJob(...args);
    return { ...answer, job: answer.job && (await this.#withGonePod(answer.job)) };
  }

  async #exists(uid: string | undefined): Promise<boolean> {
    const raw = await this.#cluster.getPod(this.#target.namespace, this.#target.name);
    return raw !== undefined && (uid === undefined || podRefOf(raw).uid === uid);
  }

  async #gonePod(uid: string | undefined): Promise<Explanation | undefined> {
    const { namespace, name } = this.#target;
    // Nothing says whose pod it was, so podvigil's Events are asked for by their source.
    const [own, left] = await Promise.all([
      this.#events(eventsOf(namespace, 'Pod', name)),
      this.#events({ resource: 'events', namespace, fieldSelector: 'source=podvigil' }),
    ]);
    const found = await this.#explain([...own, ...left]);
    return found.findLast(({ verdict }) => verdict.name === name && verdict.uid === (uid ?? verdict.uid));
  }

  /** A Job that has failed and has lost its pods may still bear podvigil's word on them. */
  async #withGonePod(job: JobVerdict): Promise<JobVerdict> {
    if (job.state !== 'failed' || job.cause?.kind !== 'unknown') return job;
    const events = await this.#events(eventsOf(job.namespace, 'Job', job.name));
    const found = await this.#explain(events.filter((raw) => pastVerdictIn(raw)?.owner?.id === job.uid));
    const gone = found
      .map(({ verdict }) => verdict)
      .filter(({ uid }) => job.pods.every((pod) => pod.uid !== uid));
    const last = gone.findLast(({ cause }) => cause?.kind !== 'peer-failed');
    if (!last) return job;
    const summary = `${job.summary} Pod ${last.name} has gone. ${last.summary}`;
    return { ...job, summary, hint: last.hint ?? job.hint, pods: [...job.pods, ...gone.reverse()] };
  }

  async #events(scope: Scope): Promise<Json[]> {
    return listAll(this.#cluster, scope).then(
      ({ items }) => items,
      (error) => (hasKubeStatus(error, 403) ? [] : Promise.reject(error)),
    );
  }

  /** Oldest first. */
  async #explain(events: Json[]): Promise<Explanation[]> {
    const lines = events.map((event) => ({ object: { ...event, kind: 'Event' } }));
    const found = await explainLines(lines, { now: this.#clock.now() });
    return found.sort((a, b) => Date.parse(a.verdict.since) - Date.parse(b.verdict.since));
  }
}
