import type { Client, Verdict } from '../../client/index.ts';
import { paint, printStatus } from '../../shared/lib/terminal.ts';
import { sleep } from '../../shared/lib/time.ts';
import { EVICTED_JOB } from './gitlab.ts';
import { BROKEN_GPU, DYING_BUILDER, LAUNCHES, REBOOTED_RUNNERS } from './stories.ts';

/** Tells the stories. Every line is the running service's own answer to a real request. */

const title = (text: string) => printStatus(`\n${paint('bold', text, 'stderr')}`);
const tell = ({ namespace, name, state, summary }: Verdict) =>
  printStatus(
    `   ${namespace}/${name} is ${paint(state === 'terminating' ? 'yellow' : 'red', state, 'stderr')}. ${summary}`,
  );

export async function narrate(client: Client, signal: AbortSignal): Promise<void> {
  const watch = async (pod: string, until: (verdict: Awaited<ReturnType<Client['explain']>>) => boolean) => {
    for (; ; await sleep(200, signal)) {
      const verdict = await client.explain(pod, { signal }).catch(() => signal.throwIfAborted());
      if (verdict && until(verdict)) return verdict;
    }
  };
  const picks = async () => {
    const names = await Promise.all(
      Array.from(
        { length: 100 },
        async (_, i) => (await client.select('default', { key: `project-${i}`, signal })).pod.name,
      ),
    );
    return [...new Set(names)]
      .sort()
      .map((name) => `${name} ×${names.filter((each) => each === name).length}`)
      .join(', ');
  };

  title('1. A terminating builder is passed over');
  const before = await watch(DYING_BUILDER, ({ state }) => state !== 'starting');
  if (before.state === 'ready') printStatus(`   100 builds go to ${await picks()}.`);
  tell(await watch(DYING_BUILDER, ({ state }) => state === 'terminating'));
  printStatus(`   Kubernetes still calls it Running and Ready. Now they go to ${await picks()}.`);

  title('2. A failed launch and a Kueue eviction are explained');
  for (const pod of LAUNCHES) {
    const verdict = await watch(pod, ({ state }) => state === 'failed' || state === 'gone');
    tell(verdict);
    printStatus(`      Last known: ${verdict.lastKnown}\n      Hint: ${verdict.hint}`);
  }

  title("3. Kubernetes says only that a job exited with 1, and its log shows the node's fault");
  const broken = await watch(BROKEN_GPU, ({ logLine }) => logLine !== null);
  tell(broken);
  printStatus(`      Log says: ${broken.logLine}`);

  title('4. A GitLab job is evicted, and run again');
  const evicted = await watch(EVICTED_JOB, ({ rerun }) => rerun?.decision === 'rerun');
  tell(evicted);
  printStatus(`      ${evicted.rerun?.reason} ${evicted.rerun?.url}`);

  title('5. A node reboots, and its dead runners are reaped');
  for (const pod of REBOOTED_RUNNERS)
    tell(await watch(pod, ({ state }) => state === 'failed' || state === 'gone'));
  for (const pod of REBOOTED_RUNNERS)
    printStatus(`   ${pod}: ${(await watch(pod, ({ reap }) => reap.decision === 'reaped')).reap.reason}`);
}
