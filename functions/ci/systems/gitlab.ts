import type { CiJob, Thread } from '../../../shared/domain/ci/types.ts';
import type { CiSystem } from '../../../shared/domain/settings/types.ts';
import type { CiResult } from '../../../shared/domain/snapshots/facts.ts';
import type { PodName } from '../../../shared/domain/snapshots/types.ts';
import type { Json } from '../../../shared/lib/json.ts';
import { object, objects, string, strings, time } from '../../../shared/lib/json.ts';
import { plainText } from '../../../shared/lib/text.ts';
import { safeUrl } from '../../../shared/lib/urls.ts';
import type { CiClient } from './client.ts';
import { allPages, CiError, hasNextPage, jsonIn, PAGE_SIZE, send } from './send.ts';

const HEAD_OF_TRACE = 64 * 1024;
const DEVELOPER = 30;

const FAILURES: Record<string, CiResult> = {
  runner_system_failure: 'runner-failed',
  runner_interrupted: 'runner-failed',
  job_execution_timeout: 'timed-out',
};

const isCancelled = (status: unknown) => status === 'canceled' || status === 'canceling';

function resultOf({ status, failure_reason }: Json): CiResult | undefined {
  if (status === 'failed') return FAILURES[String(failure_reason)] ?? 'failed';
  return status === 'success' ? 'passed' : isCancelled(status) ? 'cancelled' : undefined;
}

function jobOf(raw: Json, attempt = 1): CiJob {
  const result = resultOf(raw);
  return {
    id: Number(raw.id),
    name: string(raw.name) ?? '',
    url: safeUrl(string(raw.web_url)),
    pipeline: Number(object(raw.pipeline).id),
    attempt,
    end: result && { result, at: time(raw.finished_at) },
  };
}

/** Only the runner's own lines count, which come before the job's. Those that give the namespace outrank the other. */
function namesPod(trace: string, { namespace, name }: PodName): boolean {
  const text = plainText(trace);
  const running = text.match(/Running on (\S+) via /);
  const awaited = [...text.slice(0, running?.index).matchAll(/Waiting for pod (\S+)/g)].map(([, pod]) => pod);
  if (awaited.length > 0) return awaited.includes(`${namespace}/${name}`);
  return text.match(/Running on (\S+)/)?.[1] === name;
}

const commentsAt = (thread: Thread) =>
  'review' in thread
    ? `/merge_requests/${thread.review}/notes`
    : `/repository/commits/${encodeURIComponent(thread.commit)}/discussions`;

/** A comment's id is its path below its thread's. On a commit, it is the first note of a discussion. */
function noteIn(thread: Thread, raw: Json) {
  if ('review' in thread) return { id: String(raw.id), body: string(raw.body) };
  const [note] = objects(raw.notes);
  return { id: `${encodeURIComponent(String(raw.id))}/notes/${note?.id}`, body: string(note?.body) };
}

export function createClient({ url, token = '' }: CiSystem): CiClient {
  const call = (method: string, path: string, body?: object, maxBytes?: number) =>
    send(
      `${url}/api/v4${path}`,
      { method, headers: { 'private-token': token }, body: body && JSON.stringify(body) },
      maxBytes,
    );
  const json = async (method: string, path: string, body?: object) =>
    jsonIn((await call(method, path, body)).text);
  const get = async (path: string) => object(await json('GET', path));
  const list = (path: string, query = '') =>
    allPages(async (page) => {
      const { text, headers } = await call('GET', `${path}?per_page=${PAGE_SIZE}&page=${page}${query}`);
      return { items: objects(jsonIn(text)), hasMore: hasNextPage(headers) };
    });
  const at = (project: string) => `/projects/${encodeURIComponent(project)}`;

  return {
    async findJob({ project, id }, runner) {
      const job = jobOf(await get(`${at(project)}/jobs/${id}`));
      const { text } = await call('GET', `${at(project)}/jobs/${id}/trace`, undefined, HEAD_OF_TRACE);
      if (namesPod(text, runner)) return job;
      // The runner sends its log in pieces, and the last with the result.
      return job.end || /Running on \S+ via /.test(text) ? undefined : 'not-yet';
    },

    async listJobs({ project, id }) {
      const all = await list(`${at(project)}/pipelines/${id}/jobs`, '&include_retried=true');
      const attempts = new Map<unknown, number>();
      // A job that is added between two pages pushes another onto both.
      return [...new Map(all.map((raw) => [raw.id, raw])).values()]
        .sort((a, b) => Number(a.id) - Number(b.id))
        .map((raw) => {
          attempts.set(raw.name, (attempts.get(raw.name) ?? 0) + 1);
          return { ...jobOf(raw, attempts.get(raw.name)), pipeline: id };
        });
    },

    async readPipeline({ project, id }) {
      const { ref, sha, status } = await get(`${at(project)}/pipelines/${id}`);
      const query = new URLSearchParams({ ref: String(ref), per_page: String(PAGE_SIZE) });
      const newest = objects(await json('GET', `${at(project)}/pipelines?${query}`));
      return {
        isBusy: false,
        isCancelled: isCancelled(status),
        isSuperseded: newest.some((other) => Number(other.id) > id && other.sha !== sha),
      };
    },

    rerun: async ({ project }, [{ id }]) =>
      jobOf(object(await json('POST', `${at(project)}/jobs/${id}/retry`))).url,

    async findThread({ project, id }) {
      const { ref, sha } = await get(`${at(project)}/pipelines/${id}`);
      const own = string(ref)?.match(/^refs\/merge-requests\/(\d+)\//)?.[1];
      if (own) return { review: Number(own) };
      const commit = String(sha);
      const open = (
        await list(`${at(project)}/repository/commits/${encodeURIComponent(commit)}/merge_requests`)
      ).filter(({ state }) => state !== 'merged' && state !== 'closed');
      const review = open.find(({ source_branch }) => source_branch === ref) ?? open[0];
      return review ? { review: Number(review.iid) } : { commit };
    },

    async findComment(project, thread, marker) {
      const all = await list(at(project) + commentsAt(thread), 'review' in thread ? '&sort=asc' : '');
      return all.map((raw) => noteIn(thread, raw)).find(({ body }) => body?.includes(marker))?.id;
    },

    async writeComment(project, thread, id, body) {
      const path = at(project) + commentsAt(thread);
      const answer = object(await json(id ? 'PUT' : 'POST', id ? `${path}/${id}` : path, { body }));
      return id ?? noteIn(thread, answer).id;
    },

    async lacks(project) {
      await get('/user');
      // Only an access token can describe itself.
      const { scopes } = await get('/personal_access_tokens/self').catch((error): Json => {
        if (error instanceof CiError && error.isRefusal) return {};
        throw error;
      });
      const levels = Object.values(object(project && (await get(at(project))).permissions)).flatMap(
        (access) => (access ? Number(object(access).access_level) : []),
      );
      return [
        ...(scopes && !strings(scopes).includes('api') ? ['the scope api'] : []),
        ...(levels.length > 0 && Math.max(...levels) < DEVELOPER ? [`the role Developer in ${project}`] : []),
      ];
    },
  };
}
