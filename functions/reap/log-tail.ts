import { judgeInPool } from '../../shared/domain/pod/judge-in-pool.ts';
import { logSource } from '../../shared/domain/pod/saved-log.ts';
import type { PodRecord } from '../../shared/domain/records/pod.ts';
import { poolNamed } from '../../shared/domain/settings/pools.ts';
import { plainText } from '../../shared/lib/text.ts';
import { DAY } from '../../shared/lib/time.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { readPodLive } from '../../shared/services/live-read.ts';

const MAX_TAIL_LENGTH = 64 * 1024;

/** Saves the end of the log of the run that failed. A log that cannot be had blocks nothing. */
export async function saveLogTail(deps: Deps, { facts, verdict }: PodRecord): Promise<void> {
  const { config, cluster, store, clock, log } = deps;
  const lines = poolNamed(config, verdict?.pool)?.logTail;
  const source = logSource(facts, verdict, judgeInPool(config, facts, undefined, clock.now()).mainContainer);
  if (!lines || !source) return;

  let text: string;
  try {
    text = await cluster.readLog(facts, {
      container: source.container.name,
      previous: source.previous,
      lines,
    });
    // A log is asked for by name, so make sure that it was not a namesake's.
    if (!text || ((await readPodLive(deps, facts))?.ref.uid ?? facts.uid) !== facts.uid) return;
  } catch (error) {
    return log.debug('cannot read a log', { pod: `${facts.namespace}/${facts.name}` }, error);
  }
  const tail = plainText(
    text
      .split('\n')
      .slice(-lines - 1)
      .join('\n')
      .slice(-MAX_TAIL_LENGTH),
  );
  await store.logs.update(facts.uid, () => ({
    text: tail,
    expiresAt: clock.now() + config.historyFor + DAY,
  }));
}
