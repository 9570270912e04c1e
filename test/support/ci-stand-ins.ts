/** Stand-ins for GitLab and GitHub, with the paging, rate limits and refusals that their documentation describes. */

import { createVerify, generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

export const TOKEN = 'ci-token-7d1e9b';
const PAGE = 20;

/** `system.intercept` may return an answer in place of the real one, or 'lose' to drop the real one. */
async function serve(system, routes, authorize, onEnd, check = () => {}) {
  Object.assign(system, { requests: [], comments: [], intercept: () => undefined });
  const server = createServer(async (request, response) => {
    const url = new URL(request.url, system.url);
    const sent = await text(request);
    const [line, body] = [`${request.method} ${url.pathname}`, sent ? JSON.parse(sent) : undefined];
    system.requests.push(line);
    const page = (all, wrap = (items) => items) => {
      const number = Number(url.searchParams.get('page') ?? 1);
      const more = all.length > number * PAGE && { link: `<${system.url}/?page=${number + 1}>; rel="next"` };
      return [200, wrap(all.slice((number - 1) * PAGE, number * PAGE)), more];
    };
    const real = () => {
      if (!authorize(request.headers, line)) return [401, {}];
      for (const [pattern, answer] of Object.entries(routes)) {
        const match = line.match(`^${pattern}$`);
        if (match) return answer({ page, body, query: url.searchParams }, ...match.slice(1));
      }
      return [404, {}];
    };
    const fault = system.intercept(line);
    const [status, answer, headers] = Array.isArray(fault) ? fault : real();
    if (!Array.isArray(fault)) check(request.method, url, body, status, answer);
    if (fault === 'lose') return response.destroy();
    response.writeHead(status, { 'content-type': 'application/json', ...headers });
    response.end(typeof answer === 'string' ? answer : JSON.stringify(answer));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onEnd(() => void server.close().closeAllConnections());
  return Object.assign(system, { url: `http://127.0.0.1:${server.address().port}` });
}

function addComment({ comments }, on, { body }) {
  comments.push({ id: comments.length + 1, on, body });
  return { id: comments.length, body };
}
function editComment({ comments }, id, { body }) {
  comments[id - 1].body = body;
  return [200, { id: Number(id), body }];
}
const commentsOn = ({ comments }, thread) =>
  comments.filter(({ on }) => on === thread).map(({ id, body }) => ({ id, body }));

/** One project, `payments/api`. A pipeline whose id is even has a merge request of that number. */
export function gitLabStandIn(onEnd) {
  const jobs = [];
  const gitlab = {
    jobs,
    scopes: ['api'],
    newer: [],
    retried: () => jobs.flatMap(({ retryOf }) => retryOf ?? []),
    add(name, pod, more = {}) {
      const id = jobs.length + 1;
      const web_url = `https://git.example.com/payments/api/-/jobs/${id}`;
      jobs.push({ id, name, pod, status: 'running', web_url, pipeline: { id: 2 }, ...more });
      return jobs.at(-1);
    },
  };
  const P = '/api/v4/projects/payments%2Fapi';
  const discussion = (note) => ({ id: `d${note.id}`, notes: [note] });
  const routes = {
    'GET /api/v4/user': () => [200, {}],
    'GET /api/v4/personal_access_tokens/self': () => [200, { scopes: gitlab.scopes }],
    [`GET ${P}`]: () => [200, { permissions: { project_access: { access_level: 30 }, group_access: null } }],
    [`GET ${P}/jobs/(\\d+)`]: (_, id) => (jobs[id - 1] ? [200, jobs[id - 1]] : [404, {}]),
    [`GET ${P}/jobs/(\\d+)/trace`]: (_, id) => [
      200,
      `Waiting for pod ${jobs[id - 1].pod} to be running\n\u001b[0;mRunning on x via y...\n`,
    ],
    [`POST ${P}/jobs/(\\d+)/retry`]: (_, id) => {
      const { name, status, pipeline } = jobs[id - 1];
      // It would retry a job twice, so that a repeated request shows.
      return status === 'running'
        ? [403, {}]
        : [201, gitlab.add(name, '', { pipeline, retryOf: Number(id) })];
    },
    [`GET ${P}/pipelines`]: ({ page, query }) =>
      page(gitlab.newer.filter(({ ref }) => ref === query.get('ref'))),
    [`GET ${P}/pipelines/(\\d+)`]: (_, id) => [
      200,
      { id: Number(id), ref: `branch-${id}`, sha: `c${id}`, status: 'running' },
    ],
    [`GET ${P}/pipelines/(\\d+)/jobs`]: ({ page, query }, id) =>
      page(
        jobs
          .filter(
            (job) =>
              job.pipeline.id === Number(id) &&
              (query.get('include_retried') || !gitlab.retried().includes(job.id)),
          )
          .reverse(),
      ),
    [`GET ${P}/repository/commits/c(\\d+)/merge_requests`]: ({ page }, id) =>
      page([{ iid: Number(id), state: id % 2 ? 'merged' : 'opened' }]),
    [`GET ${P}/merge_requests/(\\d+)/notes`]: ({ page }, id) => page(commentsOn(gitlab, `!${id}`)),
    [`POST ${P}/merge_requests/(\\d+)/notes`]: ({ body }, id) => [201, addComment(gitlab, `!${id}`, body)],
    [`PUT ${P}/merge_requests/\\d+/notes/(\\d+)`]: ({ body }, id) => editComment(gitlab, id, body),
    [`GET ${P}/repository/commits/(\\w+)/discussions`]: ({ page }, sha) =>
      page(commentsOn(gitlab, sha).map(discussion)),
    [`POST ${P}/repository/commits/(\\w+)/discussions`]: ({ body }, sha) => [
      201,
      discussion(addComment(gitlab, sha, body)),
    ],
    [`PUT ${P}/repository/commits/\\w+/discussions/d\\d+/notes/(\\d+)`]: ({ body }, id) =>
      editComment(gitlab, id, body),
  };
  return serve(gitlab, routes, (headers) => headers['private-token'] === TOKEN, onEnd);
}

/** An Enterprise Server with one repository, `payments/api`, and an App. A run whose id is even has a pull request. */
export async function gitHubStandIn(onEnd, check) {
  const { publicKey, privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const jobs = [];
  const ofRun = (id) => jobs.filter(({ run_id }) => run_id === Number(id));
  const latest = (id) => ofRun(id).filter(({ run_attempt }) => run_attempt === ofRun(id).at(-1).run_attempt);
  const isDone = (id) => latest(id).every(({ status }) => status === 'completed');
  const github = {
    jobs,
    newer: [],
    reruns: [],
    permissions: { actions: 'write', pull_requests: 'write', contents: 'read' },
    app: { id: 7, privateKey: privateKey.export({ type: 'pkcs1', format: 'pem' }) },
    add(name, runner_name, run_id = 2, run_attempt = 1) {
      const id = jobs.length + 1;
      const html_url = `https://git.example.com/payments/api/actions/runs/${run_id}/job/${id}`;
      jobs.push({
        id,
        name,
        runner_name,
        run_id,
        run_attempt,
        html_url,
        status: 'in_progress',
        conclusion: null,
      });
      return jobs.at(-1);
    },
    end: (job, conclusion) =>
      Object.assign(job, { status: 'completed', conclusion, completed_at: new Date().toISOString() }),
  };
  const rerun = (some) => {
    const { run_id, run_attempt } = some[0];
    if (!isDone(run_id) || !latest(run_id).includes(some[0])) return [403, {}];
    github.reruns.push(some.map(({ name }) => name));
    for (const { name } of some) github.add(name, null, run_id, run_attempt + 1);
    return [201, {}];
  };
  const R = '/api/v3/repos/payments/api';
  const routes = {
    'GET /api/v3/rate_limit': () => [200, {}, { 'x-oauth-scopes': 'read:org, gist' }],
    'POST /api/v3/app/installations/9/access_tokens': () => [
      201,
      { token: TOKEN, expires_at: '2999-01-01T00:00:00Z' },
    ],
    [`GET ${R}`]: () => [200, { permissions: { push: true } }],
    [`GET ${R}/installation`]: () => [200, { id: 9, permissions: github.permissions }],
    [`GET ${R}/actions/runs/(\\d+)`]: (_, id) => [
      200,
      {
        id: Number(id),
        status: isDone(id) ? 'completed' : 'in_progress',
        workflow_id: 5,
        head_branch: `branch-${id}`,
        head_sha: `c${id}`,
        pull_requests: [],
      },
    ],
    [`GET ${R}/actions/runs/(\\d+)/jobs`]: ({ page, query }, id) =>
      page(query.get('filter') === 'all' ? ofRun(id) : latest(id), (some) => ({ jobs: some })),
    [`GET ${R}/actions/workflows/5/runs`]: ({ page, query }) =>
      page(
        github.newer.filter(({ head_branch }) => head_branch === query.get('branch')),
        (workflow_runs) => ({ workflow_runs }),
      ),
    [`POST ${R}/actions/jobs/(\\d+)/rerun`]: (_, id) => rerun([jobs[id - 1]]),
    [`POST ${R}/actions/runs/(\\d+)/rerun-failed-jobs`]: (_, id) =>
      rerun(latest(id).filter(({ conclusion }) => conclusion !== 'success')),
    [`GET ${R}/commits/c(\\d+)/pulls`]: ({ page }, id) =>
      page([{ number: Number(id), state: id % 2 ? 'closed' : 'open' }]),
    [`GET ${R}/(?:issues|commits)/(\\w+)/comments`]: ({ page }, on) => page(commentsOn(github, on)),
    [`POST ${R}/(?:issues|commits)/(\\w+)/comments`]: ({ body }, on) => [201, addComment(github, on, body)],
    [`PATCH ${R}(?:/issues)?/comments/(\\d+)`]: ({ body }, id) => editComment(github, id, body),
  };
  const authorize = ({ authorization = '' }, line) => {
    if (!/installation/.test(line)) return authorization === `token ${TOKEN}`;
    const [, signed = '', signature = ''] = authorization.match(/^bearer (.*)\.(.*)$/) ?? [];
    return createVerify('RSA-SHA256').update(signed).verify(publicKey, signature, 'base64url');
  };
  await serve(github, routes, authorize, onEnd, check);
  return Object.assign(github, { api: `${github.url}/api/v3` });
}
