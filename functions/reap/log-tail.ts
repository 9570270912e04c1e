import { judgeInPool } from '../../shared/domain/pod/judge-in-pool.ts';
import { logSource } from '../../shared/domain/pod/saved-log.ts';
import type { PodRecord } from '../../shared/domain/records/pod.ts';
import { maskedTail } from '../../shared/domain/secrets/mask.ts';
import { poolNamed } from '../../shared/domain/settings/pools.ts';
import { DAY } from '../../shared/lib/time.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { readPodLive } from '../../shared/services/live-read.ts';
import { notePod } from '../../shared/services/pods.ts';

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
  // A reload may have come while the log was read.
  const patterns = [config, deps.liveConfig.current].flatMap(
    (each) => poolNamed(each, verdict?.pool)?.redact ?? [],
  );
  const tail = maskedTail(text, lines, [...new Set(patterns)]);
  if (tail === undefined)
    return log.warn("a log is not saved, since the pool's redact patterns ran out of time", {
      pod: `${facts.namespace}/${facts.name}`,
      pool: verdict?.pool,
    });
  await store.logs.update(facts.uid, () => ({
    text: tail,
    expiresAt: clock.now() + config.historyFor + DAY,
  }));
}

export async function saveLog(deps: Deps, uid: string, record: PodRecord): Promise<void> {
  await saveLogTail(deps, record);
  // The log of a crash that came in the meantime is still to be saved.
  await notePod(deps, uid, ({ logOf }) => (logOf === record.logOf ? { log: 'done' } : undefined));
}
