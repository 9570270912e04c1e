import { expect, test } from 'vitest';
import { startGitHub, startGitLab, TOKEN } from '../support/ci-systems.ts';
import { status, times } from '../support/kubelet.ts';
import { newWorld, withCluster } from '../support/world.ts';

const [JOBS, PIPELINES] = [500, 50];

withCluster('a wave of 500 jobs in 50 pipelines', () => {
  test.each(['gitlab', 'github'])(
    '%s: each is run again once, though answers get lost',
    { timeout: 300_000 },
    async (type) => {
      const { kubelet, clock, start } = await newWorld();
      const git = await (type === 'gitlab' ? startGitLab() : startGitHub());
      const rerun = { mode: 'on', jobs: ['*'], maxPerMinute: 120 };
      await start({
        pool: { logTail: 0, work: 'pod', job: { url: '{annotations.job}' } },
        ci: [{ name: 'git', type, url: git.api ?? git.url, token: TOKEN, projects: ['payments/*'], rerun }],
      });
      const writes = [];
      git.intercept = (line) => !line.startsWith('GET') && writes.push(clock.now()) % 37 === 0 && 'lose';

      const jobs = await times(JOBS, async (i) => {
        const [name, id] = [`job-${i}`, 1 + (i % PIPELINES)];
        const job =
          type === 'gitlab'
            ? git.add(name, `${kubelet.namespace}/${name}`, { pipeline: { id } })
            : git.add(name, name, id);
        const state = status.disrupted(status.failed({ code: 143 }), 'EvictionByEvictionAPI');
        await kubelet.create(name, state, {
          metadata: { annotations: { job: job.web_url ?? job.html_url } },
        });
        return job;
      });
      const until = (read) =>
        expect.poll(() => clock.advance(1000) ?? read(), { interval: 100, timeout: 120_000 });
      await until(() => git.comments.length).toBe(PIPELINES);
      for (const job of jobs) git.end ? git.end(job, 'failure') : Object.assign(job, { status: 'failed' });
      await until(() => git.jobs.length).toBe(2 * JOBS);
      await until(() => git.comments.flatMap(({ body }) => body.match(/ran it again/g) ?? []).length).toBe(
        JOBS,
      );

      expect(
        git.jobs
          .slice(JOBS)
          .map(({ name }) => name)
          .sort(),
      ).toEqual(jobs.map(({ name }) => name).sort());
      expect(git.comments).toHaveLength(PIPELINES);
      if (type === 'gitlab') return;
      const busiest = Math.max(
        ...writes.map((from) => writes.filter((at) => at >= from && at < from + 60_000).length),
      );
      expect(busiest).toBeLessThanOrEqual(80);
      expect(writes.length).toBeLessThanOrEqual(500);
      expect(git.requests.length).toBeLessThanOrEqual(5000);
    },
  );
});
