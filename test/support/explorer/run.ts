import { vi } from 'vitest';
import { dice } from '../faults/dice.ts';
import { memoryCluster } from '../memory-cluster.ts';
import { sharedDatabase } from './database.ts';
import { createHolders } from './holders.ts';
import { createPods, PLACES, START } from './pods.ts';
import { startProcess } from './process.ts';
import { LONG_TTL } from './scenarios.ts';
import { createScheduler } from './scheduler.ts';

/** Time for a dead leader to be replaced, a lease that nobody heard of to expire, and a lost message to be sent again. */
const SETTLES = { rounds: 14, everyMs: 2500 };

const ROUTINE = /heartbeat|node-counts|#status#|#watcher#/;

const settingsOf = ({ name, ...pool }, url) => ({
  pools: {
    [name]: {
      selector: 'app=runner',
      container: 'runner',
      reap: { mode: 'on', failedAfter: 0, stuckAfter: 0 },
      ...pool,
    },
  },
  alerts: [{ name: 'feed', type: 'webhook', url, per: 'pod' }],
});

/** Plays a scenario, lets it settle, and hands the world to `check`. Adds what happened to any error. */
export async function runScenario(scenario, receiver, check) {
  const { random } = dice(scenario.order);
  const jitter = vi.spyOn(Math, 'random').mockImplementation(dice(scenario.order + 1).random);
  const scheduler = createScheduler(START, random);
  const cluster = memoryCluster(scheduler, { log: 'the end of the log' });
  const pods = createPods(cluster, scheduler);
  const holders = createHolders(scheduler, scenario.pool.maxLeasesPerPod, scenario.ttl);
  const world = { scheduler, cluster, pods, holders, database: sharedDatabase(), sent: [] };
  const processes = [];
  let pool = { name: 'runners', namespace: ['ci', 'ml'], ...scenario.pool };
  receiver.events.length = 0;

  // A list shows nothing of a pod that has gone, so podvigil may never learn how that one ended.
  const { list } = cluster;
  cluster.list = (scope, limit) => {
    if (scope.resource === 'pods' && limit > 1)
      for (const life of pods.lives.values()) life.mayBeMissed ||= life.wasRemoved;
    return list(scope, limit);
  };

  const start = async (index) => {
    processes[index] = await startProcess('AB'[index], settingsOf(pool, receiver.url), world);
  };
  const among = (items, index) => items[index % items.length];
  const apiOf = (on) => among(processes, on).api;
  const withLease =
    (verb) =>
    ({ on, lease }) => {
      const chosen = among(
        holders.leases.filter(({ isOver }) => !isOver),
        lease,
      );
      if (chosen) holders[verb](apiOf(on), chosen);
    };
  const actions = {
    lease({ on, place, waits }) {
      const { namespace, name } = PLACES[place] ?? {};
      holders.take(apiOf(on), pool.name, { namespace, pod: name, wait: waits && !name ? '2s' : undefined });
    },
    renew: withLease('renew'),
    release: withLease('release'),
    die: ({ place, as }) => pods.die(place, as),
    replace: ({ place, as }) => pods.replace(place, as),
    recover: pods.recover,
    keep: ({ place }) => pods.edit(place, 'annotations', 'podvigil.dev/keep', 'true'),
    unlabel: ({ place }) => pods.edit(place, 'labels', 'podvigil.dev/busy', undefined),
    cordon: ({ place, to }) => pods.setNode(PLACES[place].node, to),
    repeat: ({ on, back }) => among(processes, on).observeAgain(among(world.sent.toReversed(), back)),
    wait: ({ ms }) => scheduler.pass(ms),
    /** The other process keeps the old config until it reloads too, restarts, or the scenario ends. */
    reload({ on, change }) {
      pool = { ...pool, ...change };
      among(processes, on).reload(settingsOf(pool, receiver.url));
    },
    async restart({ on, crash }) {
      // A lease whose answer is lost holds its slot until it expires, and a long one would outlast the run.
      if (scenario.ttl === LONG_TTL) await scheduler.until(holders.answered());
      await among(processes, on)[crash ? 'crash' : 'stop']();
      await start(on % processes.length);
    },
  };
  const get = async (path, on = 0) => scheduler.until(apiOf(on)(`GET ${path}`));

  try {
    for (let index = 0; index < scenario.processes; index++) await start(index);
    await scheduler.drain();
    // The second look at each node would otherwise fall into the scenario, and mend what that has left wrong.
    await scheduler.pass(5000);
    await scheduler.drain();
    for (const step of scenario.steps) {
      scheduler.note(`--- ${JSON.stringify(step)}`);
      const wasWatched = pool.namespace;
      await actions[step.do](step);
      // Nobody is owed word of a pod that ended while its namespace was in no pool.
      for (const life of pods.lives.values())
        life.wasUnwatched ||= ![wasWatched, pool.namespace].every((names) => names.includes(life.namespace));
      await scheduler.release(step.opens);
    }

    scheduler.note('--- the end');
    for (const each of processes) each.reload(settingsOf(pool, receiver.url));
    for (let round = 0; round < SETTLES.rounds; round++) {
      if (round % 2 === 0) for (const lease of holders.holding()) holders.renew(apiOf(round / 2), lease);
      await scheduler.drain();
      await scheduler.pass(SETTLES.everyMs);
    }
    await scheduler.until(holders.answered());
    await scheduler.drain();
    await check({ ...world, pool, get, events: receiver.events, processes: scenario.processes });
  } catch (error) {
    error.message += `\n\n${scheduler.trace
      .slice(scheduler.trace.findIndex((line) => line.includes('---')))
      .filter((line) => !ROUTINE.test(line))
      .join('\n')}`;
    throw error;
  } finally {
    await Promise.all(processes.map((each) => each.crash()));
    scheduler.close();
    jitter.mockRestore();
  }
}
