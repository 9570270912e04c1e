import type {
  GroupWait,
  JobVerdict,
  JobWait,
  LeaseListing,
  PodDetail,
  PodWait,
  Selection,
  Sizing,
  Verdict,
} from '../shared/contract.ts';
import type { Work } from './attempt.ts';
import { Connection, pathTo } from './connection.ts';
import { ClientError, DoomedError, WaitTimeoutError } from './errors.ts';
import { longPoll, type PodFilter, requestPod, type SelectOptions, type WaitOptions } from './polling.ts';
import { type WithPodOptions, withPod } from './with-pod.ts';

/** `NAMESPACE/NAME`, or the two apart. */
export type PodName = string | { namespace: string; name: string };

export interface PodWaitOptions extends WaitOptions<PodWait> {
  uid?: string;
  notUid?: string;
}

export interface GroupWaitOptions extends WaitOptions<GroupWait>, PodFilter {
  count?: number;
  for?: 'ready' | 'succeeded';
}

export interface JobWaitOptions extends WaitOptions<JobWait> {
  for?: 'ready' | 'succeeded';
}

/** API Gateway takes 10 KB of request line and headers, and podvigil's own parameters need room too. */
const MAX_EXCLUDE_IN_URL = 4000;

function partsOf(pod: PodName, what = 'pod'): [string, string] {
  const [namespace, name, ...rest] = typeof pod === 'string' ? pod.split('/') : [pod.namespace, pod.name];
  if (!namespace || !name || rest.length > 0)
    throw new ClientError(`write the ${what} as NAMESPACE/NAME, not ${JSON.stringify(pod)}`);
  return [namespace, name];
}

export class Client extends Connection {
  /** A pod that is not dying. Throws a `ProblemError` with the code `no-pod-available` if there is none. */
  select(pool: string, options: SelectOptions = {}): Promise<Selection> {
    const method =
      encodeURIComponent(String(options.exclude ?? '')).length > MAX_EXCLUDE_IN_URL ? 'POST' : 'GET';
    return requestPod(this, method, pathTo('pools', pool, 'select'), options);
  }

  /** Who holds the pool's pods, and who waits for one. */
  async leases(
    pool: string,
    { signal, namespace, selector }: PodFilter & { signal?: AbortSignal } = {},
  ): Promise<LeaseListing> {
    const pages: LeaseListing[] = [];
    do {
      const input = { namespace, selector, cursor: pages.at(-1)?.cursor ?? undefined };
      pages.push(await this.request('GET', pathTo('pools', pool, 'leases'), { input, signal }));
    } while (pages.at(-1)?.cursor);
    return {
      leases: pages
        .flatMap(({ leases }) => leases)
        .sort((a, b) => Date.parse(a.grantedAt) - Date.parse(b.grantedAt)),
      waiting: pages.flatMap(({ waiting }) => waiting),
      truncated: false,
      cursor: null,
    };
  }

  /** Each pool's peak demand, and how long its work waited. `since` is a time or a duration, and 7d by default. */
  sizing({
    since,
    pool,
    namespace,
    signal,
  }: {
    since?: string;
    pool?: string;
    namespace?: string;
    signal?: AbortSignal;
  } = {}): Promise<Sizing> {
    return this.request('GET', pathTo('sizing'), { input: { since, pool, namespace }, signal });
  }

  /** The verdict on the newest pod of a name, also after it has gone. */
  async explain(
    pod: PodName,
    { uid, signal }: { uid?: string; signal?: AbortSignal } = {},
  ): Promise<PodDetail> {
    return this.request('GET', pathTo('pods', ...partsOf(pod)), { input: { uid }, signal });
  }

  /** Answers with the outcome, whichever it is. */
  async wait(
    pod: PodName,
    options: PodWaitOptions & { for?: 'ready' | 'stopped' | 'succeeded' | 'idle' } = {},
  ): Promise<PodWait> {
    return longPoll(
      this,
      pathTo('pods', ...partsOf(pod), 'wait'),
      { for: options.for, uid: options.uid, notUid: options.notUid },
      options,
    );
  }

  /** Throws a `DoomedError` the moment the pod cannot get ready, and a `WaitTimeoutError` when time is up. */
  async waitUntilReady(pod: PodName, options: PodWaitOptions = {}): Promise<Verdict> {
    const result = await this.wait(pod, { ...options, for: 'ready' });
    if (result.pod && result.outcome === 'met') return result.pod;
    if (result.pod && result.outcome === 'doomed') throw new DoomedError(result.pod);
    throw new WaitTimeoutError(
      `${partsOf(pod).join('/')} was not ready in time. ${result.pod?.summary ?? 'It was never seen.'}`,
      result.pod,
    );
  }

  /** Waits until `count` matching pods are ready or have succeeded, or one of them is doomed, which is then listed first. */
  waitForGroup(pool: string, options: GroupWaitOptions = {}): Promise<GroupWait> {
    const { count, namespace, selector } = options;
    return longPoll(
      this,
      pathTo('pools', pool, 'wait'),
      { count, namespace, selector, for: options.for },
      options,
    );
  }

  /** The verdict on the newest batch Job of a name, also after it has gone. */
  async explainJob(job: PodName, { signal }: { signal?: AbortSignal } = {}): Promise<JobVerdict> {
    return this.request('GET', pathTo('jobs', ...partsOf(job, 'Job')), { signal });
  }

  /** Sits through retries and requeues, and answers with the outcome, whichever it is. */
  async waitForJob(job: PodName, options: JobWaitOptions = {}): Promise<JobWait> {
    return longPoll(this, pathTo('jobs', ...partsOf(job, 'Job'), 'wait'), { for: options.for }, options);
  }

  /**
   * Leases a pod for as long as `work` runs. If the lease breaks, the signal fires with a `LeaseBrokenError`, which is
   * also thrown. After an orderly stop the work first has `lingerAfterStop` to return.
   */
  withPod<T>(pool: string, options: WithPodOptions, work: Work<T>): Promise<T> {
    return withPod(this, pool, options, work);
  }
}
