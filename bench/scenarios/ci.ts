import { iso, SECOND, sleep } from '../../shared/lib/time.ts';
import { type Result, show } from '../result.ts';
import { gitHubStandIn, gitLabStandIn, TOKEN } from '../support/ci-stand-ins.mjs';
import { eventually, median, range } from '../support/measure.ts';
import { realCluster } from '../support/real-cluster.ts';
import type { Run } from '../support/run.ts';
import { serve } from '../support/service.ts';

const JOBS = 12;
/** Long enough for podvigil's looks at a job to have grown far apart. */
const LAST_END = 48 * SECOND;

const evicted = (at: string) => ({
  phase: 'Failed',
  conditions: [
    { type: 'DisruptionTarget', status: 'True', reason: 'EvictionByEvictionAPI', lastTransitionTime: at },
  ],
  containerStatuses: [
    {
      name: 'runner',
      state: { terminated: { exitCode: 143, reason: 'Error', startedAt: at, finishedAt: at } },
    },
  ],
});

/** Evicts the pods of CI jobs, and times the requests that reach the stand-ins. */
export async function ci(run: Run): Promise<Result> {
  const onEnd = run.onEnd.bind(run);
  const [cluster, gitlab, github] = await Promise.all([
    realCluster(run),
    gitLabStandIn(onEnd),
    gitHubStandIn(onEnd),
  ]);
  const pods = await cluster.namespace('ci');
  const heard = new Map<string, number>();
  for (const [type, system] of Object.entries({ gitlab, github }))
    system.intercept = (line) => {
      const [, id, what] = line.match(/^POST .*\/(\d+)\/(notes|comments|retry|rerun)$/) ?? [];
      if (id) heard.set(`${type} ${what?.startsWith('re') ? 'rerun' : 'comment'} ${id}`, performance.now());
    };

  // The stand-ins give a pipeline whose id is even a merge or pull request of that number.
  const jobs = range(JOBS).flatMap((i) => {
    const [pipeline, endsAfter] = [2 * (i + 1), (i * LAST_END) / (JOBS - 1)];
    const lab = gitlab.add('test', `ci/runner-${2 * i}`, { pipeline: { id: pipeline } });
    const hub = github.add('test', `runner-${2 * i + 1}`, pipeline);
    return [
      { type: 'gitlab', id: lab.id, url: lab.web_url, end: () => Object.assign(lab, { status: 'failed' }) },
      { type: 'github', id: hub.id, url: hub.html_url, end: () => github.end(hub, 'failure') },
    ].map((job) => ({ ...job, pipeline, endsAfter }));
  });
  await pods.fill(jobs.length, 'ready');
  for (const [i, { url }] of jobs.entries())
    await cluster.send('PATCH', `${pods.path}/runner-${i}`, { metadata: { annotations: { job: url } } });
  const common = { token: TOKEN, projects: ['payments/api'], rerun: { mode: 'on', jobs: ['*'] } };
  const service = await serve(run, {
    kubeconfig: cluster.kubeconfig,
    namespace: 'ci',
    pool: { work: 'pod', job: { url: '{annotations.job}' } },
    settings: {
      ci: [
        { name: 'gitlab', type: 'gitlab', url: gitlab.url, ...common },
        { name: 'github', type: 'github', url: github.api, ...common },
      ],
    },
  });
  await service.has(jobs.length, 'ready');

  const since = async (from: number, what: string) => {
    await eventually(`the request "${what}" came`, async () => heard.has(what));
    return ((heard.get(what) ?? Number.NaN) - from) / SECOND;
  };
  const delays = await Promise.all(
    jobs.map(async ({ type, id, pipeline, endsAfter, end }, i) => {
      const diedAt = performance.now();
      await cluster.send('PATCH', `${pods.path}/runner-${i}/status`, { status: evicted(iso(Date.now())) });
      await sleep(endsAfter);
      end();
      const rerun = await since(performance.now(), `${type} rerun ${id}`);
      return { rerun, comment: await since(diedAt, `${type} comment ${pipeline}`) };
    }),
  );
  const figure = (what: string, values: number[], atMost: number) => ({
    what,
    value: Math.max(...values),
    unit: 's',
    target: { atMost },
    detail: `${values.length} jobs, median ${show(median(values))} s`,
  });
  return {
    figures: [
      figure(
        "A CI job's comment follows its death, at worst",
        delays.map(({ comment }) => comment),
        5,
      ),
      figure(
        "A re-run follows the job's end, at worst",
        delays.map(({ rerun }) => rerun),
        30,
      ),
    ],
  };
}
