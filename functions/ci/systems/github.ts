import { request as octokit } from '@octokit/request';
import { LRUCache } from 'lru-cache';
import type { CiJob, Thread } from '../../../shared/domain/ci/types.ts';
import type { CiSystem } from '../../../shared/domain/settings/types.ts';
import type { CiResult } from '../../../shared/domain/snapshots/facts.ts';
import { lazy } from '../../../shared/lib/concurrency.ts';
import type { Outgoing } from '../../../shared/lib/http.ts';
import type { Json } from '../../../shared/lib/json.ts';
import { object, objects, string, time } from '../../../shared/lib/json.ts';
import { MINUTE } from '../../../shared/lib/time.ts';
import { safeUrl } from '../../../shared/lib/urls.ts';
import type { CiClient } from './client.ts';
import { allPages, CiError, hasNextPage, jsonIn, PAGE_SIZE, send } from './send.ts';

const RESULTS: Record<string, CiResult> = {
  success: 'passed',
  failure: 'failed',
  timed_out: 'timed-out',
  cancelled: 'stopped',
};

function jobOf(raw: Json, pipeline: number): CiJob {
  const result = raw.status === 'completed' ? RESULTS[String(raw.conclusion)] : undefined;
  return {
    id: Number(raw.id),
    name: string(raw.name) ?? '',
    url: safeUrl(string(raw.html_url)),
    pipeline,
    attempt: Number(raw.run_attempt ?? 1),
    runner: string(raw.runner_name),
    startedAt: time(raw.started_at),
    end: result && { result, at: time(raw.completed_at) },
  };
}

/** Gives Octokit podvigil's deadline, size limit and proxies, and keeps it from following redirects. */
async function fetch(url: string, outgoing: Outgoing): Promise<Response> {
  const { status, headers, text } = await send(url, outgoing);
  const kept = ['link', 'x-oauth-scopes'].flatMap((name) =>
    name in headers ? [[name, String(headers[name])]] : [],
  );
  return Response.json(jsonIn(text), {
    status: status === 204 ? 200 : status,
    headers: Object.fromEntries(kept),
  });
}

/** Octokit wraps what `fetch` throws. Its other errors come from an App's key, which they may quote. */
function unwrap(error: unknown): never {
  const cause = error instanceof CiError ? error : object(error).cause;
  throw cause instanceof CiError
    ? cause
    : new CiError("the App's privateKey or the token cannot be used", 401);
}

const repoOf = (project: string) => {
  const [owner, repo] = project.split('/');
  return { owner, repo };
};

const commentsAt = (thread: Thread) =>
  'review' in thread
    ? `/issues/${thread.review}/comments`
    : `/commits/${encodeURIComponent(thread.commit)}/comments`;

export function createClient({ url, token, app, comment, rerun }: CiSystem): CiClient {
  const request = octokit.defaults({
    baseUrl: url,
    headers: { 'user-agent': 'podvigil' },
    request: { fetch },
  });
  const appAuth = lazy(async () => {
    const { createAppAuth } = await import('@octokit/auth-app');
    return createAppAuth({ appId: app?.id ?? '', privateKey: app?.privateKey ?? '', request });
  });
  const asApp = async (route: string, parameters = {}) => {
    const jwt = await (await appAuth())({ type: 'app' });
    return object(
      (await request(route, { ...parameters, headers: { authorization: `bearer ${jwt.token}` } })).data,
    );
  };
  const installations = new LRUCache<string, Json>({
    max: 1000,
    ttl: 10 * MINUTE,
    fetchMethod: (project) => asApp('GET /repos/{owner}/{repo}/installation', repoOf(project)),
  });
  const tokenFor = async (project: string) => {
    if (!app) return token;
    const installationId = Number((await installations.forceFetch(project)).id);
    return (await (await appAuth())({ type: 'installation', installationId })).token;
  };
  const call = (project: string, method: string, path: string, parameters = {}) =>
    tokenFor(project)
      .then((secret) =>
        request(`${method} /repos/{owner}/{repo}${path}`, {
          ...repoOf(project),
          ...parameters,
          headers: { authorization: `token ${secret}` },
        }),
      )
      .catch(unwrap);
  const get = async (project: string, path: string, parameters = {}) =>
    object((await call(project, 'GET', path, parameters)).data);
  const list = (project: string, path: string, field?: string, parameters = {}) =>
    allPages(async (page) => {
      const { data, headers } = await call(project, 'GET', path, {
        ...parameters,
        per_page: PAGE_SIZE,
        page,
      });
      return { items: objects(field ? object(data)[field] : data), hasMore: hasNextPage(headers) };
    });
  const jobsOf = (project: string, run: number) =>
    list(project, `/actions/runs/${run}/jobs`, 'jobs', { filter: 'all' });

  return {
    async findJob({ project, id }, runner) {
      const all = await jobsOf(project, id);
      // A later attempt lists the jobs that it did not repeat once more, under their old runners.
      const [own] = all
        .flatMap((raw) => (raw.runner_name === runner.name ? jobOf(raw, id) : []))
        .sort((a, b) => a.attempt - b.attempt);
      return (
        own ?? (all.some((raw) => raw.status !== 'completed' && !raw.runner_name) ? 'not-yet' : undefined)
      );
    },

    listJobs: async ({ project, id }) => (await jobsOf(project, id)).map((raw) => jobOf(raw, id)),

    async readPipeline({ project, id }) {
      const run = await get(project, `/actions/runs/${id}`);
      if (run.status !== 'completed') return { isBusy: true, isCancelled: false, isSuperseded: false };
      const { workflow_runs } = await get(project, `/actions/workflows/${Number(run.workflow_id)}/runs`, {
        branch: string(run.head_branch),
        per_page: PAGE_SIZE,
      });
      // A fork's branch may have the same name.
      const replaces = (other: Json) =>
        Number(other.id) > id &&
        other.head_sha !== run.head_sha &&
        object(other.head_repository).id === object(run.head_repository).id;
      return {
        isBusy: false,
        isCancelled: run.conclusion === 'cancelled',
        isSuperseded: objects(workflow_runs).some(replaces),
      };
    },

    async rerun({ project, id }, [job, ...more]) {
      await call(
        project,
        'POST',
        more.length > 0 ? `/actions/runs/${id}/rerun-failed-jobs` : `/actions/jobs/${job.id}/rerun`,
      );
      return (
        job.url && `${new URL(job.url).origin}/${project}/actions/runs/${id}/attempts/${job.attempt + 1}`
      );
    },

    async findThread({ project, id }) {
      const run = await get(project, `/actions/runs/${id}`);
      const commit = String(run.head_sha);
      // Both lists may hold pull requests of other repositories, whose numbers mean something else here.
      const isOpenHere = ({ base, state }: Json) => {
        const [target, own] = [object(object(base).repo).id, object(run.repository).id];
        return state !== 'closed' && (target ?? own) === (own ?? target);
      };
      const review =
        objects(run.pull_requests).find(isOpenHere) ??
        (await list(project, `/commits/${encodeURIComponent(commit)}/pulls`)).find(isOpenHere);
      return review ? { review: Number(review.number) } : { commit };
    },

    async findComment(project, thread, marker) {
      const found = (await list(project, commentsAt(thread))).find(({ body }) =>
        string(body)?.includes(marker),
      );
      return found && String(found.id);
    },

    async writeComment(project, thread, id, body) {
      const path = id ? `${'review' in thread ? '/issues' : ''}/comments/${Number(id)}` : commentsAt(thread);
      const { data } = await call(project, id ? 'PATCH' : 'POST', path, { body });
      return id ?? String(object(data).id);
    },

    async lacks(project) {
      if (app) {
        const { permissions } = await (project ? installations.forceFetch(project) : asApp('GET /app')).catch(
          unwrap,
        );
        const needed = {
          actions: rerun.mode === 'on' ? 'write' : 'read',
          ...(comment && { pull_requests: 'write', contents: 'read' }),
        };
        if (project) await get(project, '');
        return Object.entries(needed).flatMap(([name, level]) =>
          [level, 'write'].includes(String(object(permissions)[name]))
            ? []
            : `the permission ${name}: ${level}`,
        );
      }
      const { headers } = await request('GET /rate_limit', {
        headers: { authorization: `token ${token}` },
      }).catch(unwrap);
      // Only a classic token lists its scopes.
      const scopes = headers['x-oauth-scopes']?.split(/,\s*/);
      const mayPush = !project || object((await get(project, '')).permissions).push !== false;
      return [
        ...(scopes && !scopes.includes('repo') ? ['the scope repo'] : []),
        ...(mayPush || rerun.mode !== 'on' ? [] : [`write access to ${project}`]),
      ];
    },
  };
}
