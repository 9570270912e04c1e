import { expect } from 'vitest';
import { startGitLab, TOKEN } from '../ci-systems.ts';
import { createKubelet, status } from '../kubelet.ts';

const evicted = (base) => status.disrupted(base, 'EvictionByEvictionAPI');

/** CI jobs that are evicted during the faults. No job may run twice at once, and none be re-run twice for one death. */
export async function startCiJobs({ plane }, luck) {
  const [gitlab, kubelet] = await Promise.all([startGitLab(), createKubelet(plane.kube)]);
  const [lost, running, overlaps] = [[], new Set(), []];
  gitlab.intercept = (line) => {
    const id = Number(line.match(/^POST .*\/jobs\/(\d+)\/retry$/)?.[1]);
    if (running.has(id)) overlaps.push(id);
    return !line.startsWith('GET') && luck.chance(0.3) && 'lose';
  };
  async function lose(state, round) {
    const name = `job-${lost.length}`;
    const job = gitlab.add(name, `${kubelet.namespace}/${name}`, {
      status: 'failed',
      pipeline: { id: round },
    });
    lost.push(job.id);
    if (state.phase === 'Running') running.add(job.id);
    await kubelet.create(name, evicted(state), { metadata: { annotations: { job: job.web_url } } });
  }
  return {
    pool: { namespace: kubelet.namespace, logTail: 0, work: 'pod', job: { url: '{annotations.job}' } },
    ci: [
      {
        name: 'git',
        type: 'gitlab',
        url: gitlab.url,
        token: TOKEN,
        projects: ['**'],
        rerun: { mode: 'on', jobs: ['*'] },
      },
    ],
    /** One job's pod has stopped, and another's runs on until `stopAll`. */
    async loseTwo(round) {
      await lose(status.failed({ code: 143 }), round);
      await lose(status.ready(), round);
    },
    async stopAll() {
      for (const id of running) {
        running.delete(id);
        await kubelet.set(gitlab.jobs[id - 1].name, evicted(status.failed({ code: 143 })));
      }
    },
    async check(soon) {
      await soon(() => gitlab.comments.flatMap(({ body }) => body.match(/ran it again/g) ?? []).length).toBe(
        lost.length,
      );
      expect(gitlab.retried().sort((a, b) => a - b)).toEqual(lost);
      expect(overlaps).toEqual([]);
      expect(gitlab.comments).toHaveLength(lost.length / 2);
    },
  };
}
