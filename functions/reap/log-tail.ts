import { mainContainer } from '../../shared/domain/facts/containers.ts';
import { logSource } from '../../shared/domain/pod/saved-log.ts';
import { takeLog } from '../../shared/domain/pod/take-log.ts';
import type { PodRecord } from '../../shared/domain/records/pod.ts';
import { runnerOf } from '../../shared/domain/runners/all.ts';
import { poolFor, poolNamed } from '../../shared/domain/settings/pools.ts';
import type { LogEvidence } from '../../shared/domain/snapshots/facts.ts';
import { DAY } from '../../shared/lib/time.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { readPodLive } from '../../shared/services/live-read.ts';
import { judgePod } from '../../shared/services/pods.ts';

/** Enough for a tool's marker to be found behind the output of what follows the script. */
const LINES_FOR_MARKER = 200;

/** Saves the end of the log of the run that failed, and returns what it shows. A log that cannot be had blocks nothing. */
export async function saveLogTail(
  deps: Deps,
  { facts, verdict }: PodRecord,
): Promise<LogEvidence | undefined> {
  const { config, cluster, store, clock, log } = deps;
  const pod = facts.newest?.pod;
  const pool = pod && poolFor(config.pools, facts.namespace, pod.labels);
  if (!pool || !verdict) return undefined;
  const runner = runnerOf(pod.labels, pool.preset);
  const source = logSource(facts, {
    verdict,
    runner,
    mainContainer: mainContainer(pod, pool.containers).main?.name,
  });
  const lines = Math.max(pool.logTail, runner?.readScript ? LINES_FOR_MARKER : 0);
  if (!lines || !source) return undefined;

  const { container, previous } = source;
  const run = {
    container: container.name,
    endedAt: (previous ? container.lastExit : container.exit)?.finishedAt,
  };
  const where = { pod: `${facts.namespace}/${facts.name}`, pool: pool.name };
  let text: string;
  try {
    text = await cluster.readLog(facts, { container: container.name, previous, lines });
    // Most jobs pass, and then neither the log nor a second request is needed.
    if (runner?.readScript?.(text) === 0) return { ...run, script: 0 };
    // A log is asked for by name, so make sure that it was not a namesake's.
    if (!text || ((await readPodLive(deps, facts))?.ref.uid ?? facts.uid) !== facts.uid) return undefined;
  } catch (error) {
    log.debug('cannot read a log', where, error);
    return undefined;
  }

  // A reload may have come while the log was read.
  const patterns = [config, deps.liveConfig.current].flatMap(
    (each) => poolNamed(each, pool.name)?.redact ?? [],
  );
  const { tail, shows } = takeLog(text, { ...pool, redact: [...new Set(patterns)] }, runner);
  if (tail === undefined)
    log.warn("a log is not saved, since the pool's redact patterns ran out of time", where);
  if (tail)
    await store.logs.update(facts.uid, () => ({
      text: tail,
      expiresAt: clock.now() + config.historyFor + DAY,
    }));
  return { ...run, ...shows };
}

export async function saveLog(deps: Deps, uid: string, asked: PodRecord): Promise<void> {
  const fromLog = await saveLogTail(deps, asked);
  await judgePod(
    deps,
    uid,
    (record) =>
      record && {
        ...record,
        facts: fromLog ? { ...record.facts, fromLog } : record.facts,
        // The log of a crash that came in the meantime is still to be saved.
        log: record.logOf === asked.logOf ? 'done' : record.log,
      },
  );
}
