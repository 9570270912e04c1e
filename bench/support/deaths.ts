import { sleep } from '../../shared/lib/time.ts';
import { eventually, range } from './measure.ts';
import type { Run } from './run.ts';
import { bare } from './service.ts';

/**
 * Fails a pod for each of `answers`, which resolve with the time at which podvigil told of it. A bare watcher tells of
 * the same deaths. Returns how long each of the two took, from before the status was sent.
 */
export async function timeDeaths(
  run: Run,
  kubeconfig: string,
  fail: (i: number) => Promise<unknown>,
  answers: Promise<number>[],
  everyMs: number,
) {
  const floor = await bare(run, kubeconfig, 'ci', 'keep');
  const heard = range(answers.length).map((i) =>
    floor.send('GET', `/failure/runner-${i}`).then(() => performance.now()),
  );
  await eventually('every bare waiter is open', async () => (await floor.counts()).waiters === heard.length);
  // Deaths keep to their schedule, so that a stall delays every one that falls into it.
  const diedAt = await Promise.all(
    answers.map(async (_, i) => {
      await sleep((i + 1) * everyMs);
      const at = performance.now();
      await fail(i);
      return at;
    }),
  );
  const delays = async (times: Promise<number>[]) =>
    (await Promise.all(times)).map((at, i) => at - (diedAt[i] ?? Number.NaN));
  return { own: await delays(answers), floor: await delays(heard) };
}
