import fc from 'fast-check';
import { expect, test } from 'vitest';
import { startReceiver } from '../receiver.ts';
import { FATES } from './pods.ts';
import { runScenario } from './run.ts';
import { MIXES, SHORT_HOLD, scenarios } from './scenarios.ts';

const PROTECTING = [
  'cluster-autoscaler.kubernetes.io/safe-to-evict',
  'controller.kubernetes.io/pod-deletion-cost',
  'karpenter.sh/do-not-disrupt',
];

const isKept = (object) => object.metadata.annotations?.['podvigil.dev/keep'] === 'true';
const isSure = (life) => !life.mayBeMissed && !life.wasUnwatched;
const hasDied = (life) => life.fate !== 'ready';

function noCapIsPassed({ holders }) {
  expect(holders.overruns, 'a lease cap was passed').toEqual([]);
}

function noLivePodIsDeleted({ cluster }) {
  const live = cluster.deleted.filter((object) => isKept(object) || object.status.containerStatuses[0].ready);
  expect(
    live.map(({ metadata }) => metadata.uid),
    'a pod was deleted that is alive or to be kept',
  ).toEqual([]);
}

/** An alert may arrive twice, but only under one id. */
function everyDeathIsToldOnce({ pods, events, cluster }) {
  const told = [
    ...new Map(
      events.map(({ id, type, data }) => [`${id} ${type} ${data.uid}`, { id, type, data }]),
    ).values(),
  ];
  expect(new Set(told.map(({ id }) => id)).size, 'two alerts share an id').toBe(told.length);

  for (const life of pods.lives.values()) {
    const own = told.filter(({ type, data }) => data.uid === life.uid && !type.endsWith('.stuck'));
    const news = own.map(({ type, data }) => `${type.split('.').at(-1)} ${data.cause?.kind}`);
    expect(news, `the death of ${life.uid} was told twice`).toEqual([...new Set(news)]);
    if (!hasDied(life) && !life.wasUnwatched)
      expect(news, `${life.uid} lives, and was told dead`).toEqual([]);
    if (!hasDied(life) || !isSure(life) || (life.fate === 'stuck' && pods.objectOf(life))) continue;
    const wasReaped = cluster.deleted.some(({ metadata }) => metadata.uid === life.uid);
    const owed = [pods.objectOf(life) ? 'failed' : 'gone', ...(wasReaped ? ['reaped'] : [])];
    expect(news, `the death of ${life.uid} was not told`).toEqual(
      expect.arrayContaining(owed.map((type) => `${type} ${FATES[life.fate].cause}`)),
    );
  }
}

/** What is expected follows from the cluster, the config and the clients' leases as they now are, and from no order. */
async function theEndStateIsTheSame({ pods, holders, pool, get, processes }) {
  const lives = [...pods.lives.values()];
  const isInPool = (life) => pool.namespace.includes(life.namespace);
  const hasEnded = (life) => hasDied(life) && !(life.fate === 'stuck' && pods.objectOf(life));
  const existing = lives.filter(pods.objectOf);
  const leasesOn = (life) => holders.holding().filter(({ uid }) => uid === life.uid).length;
  const byUid = (items, value) => Object.fromEntries(items.map((item) => [item.uid, value(item)]));

  const unreaped = existing.filter((life) => hasDied(life) && isInPool(life) && !isKept(pods.objectOf(life)));
  expect(
    unreaped.map(({ uid }) => uid),
    'a dead pod was not reaped',
  ).toEqual([]);
  expect(
    lives.filter((life) => hasEnded(life) && leasesOn(life) > 0).map(({ uid }) => uid),
    'a lease on a dead pod is not broken',
  ).toEqual([]);

  const marksOn = (life) => {
    const { labels, annotations = {} } = pods.objectOf(life).metadata;
    return {
      busy: 'podvigil.dev/busy' in labels,
      protecting: PROTECTING.filter((key) => key in annotations),
    };
  };
  const marksOwed = (life) => {
    const hasRunOut = pool.holdDrains === SHORT_HOLD && pods.isCordoned(life.node);
    // Work goes on in a pod that has left its pool, and so does its hold.
    const isHeld = leasesOn(life) > 0 && !hasRunOut;
    return {
      busy: isHeld && pool.holdDrains !== undefined,
      protecting: isHeld && pool.protect ? PROTECTING : [],
    };
  };
  expect(byUid(existing, marksOn), 'labels and annotations').toEqual(byUid(existing, marksOwed));

  const members = existing.filter(isInPool);
  const isSelectable = (life) => !hasDied(life) && !pods.isCordoned(life.node);
  const leases = members.reduce((sum, life) => sum + leasesOn(life), 0);
  const listed = (await get(`/v1/pools/${pool.name}/pods`)).body.pods;
  expect(
    byUid(listed, ({ state, cause, selectable, risk }) => [state, cause?.kind ?? null, selectable && !risk]),
    'verdicts',
  ).toEqual(byUid(members, (life) => [FATES[life.fate].state, FATES[life.fate].cause, isSelectable(life)]));
  // Each process has caches of its own.
  for (let on = 0; on < processes; on++)
    expect((await get(`/v1/pools/${pool.name}/demand`, on)).body, 'demand').toMatchObject({
      leases,
      waiting: 0,
      desiredPods: Math.ceil(leases / pool.maxLeasesPerPod),
    });

  const deaths = (await get('/v1/deaths')).body.deaths.map(({ pod }) => pod);
  expect(
    deaths
      .filter(({ uid }) => isSure(pods.lives.get(uid)))
      .map(({ uid, cause }) => `${uid} ${cause.kind}`)
      .sort(),
    'deaths',
  ).toEqual(
    lives
      .filter((life) => isSure(life) && hasEnded(life))
      .map((life) => `${life.uid} ${FATES[life.fate].cause}`)
      .sort(),
  );
}

export async function checkPromises(world) {
  noCapIsPassed(world);
  noLivePodIsDeleted(world);
  everyDeathIsToldOnce(world);
  await theEndStateIsTheSame(world);
}

/**
 * Declares a test for each mix of actions. Every run is held to all four properties. A failure prints the scenario,
 * shrunk, and the order in which its gates opened.
 */
export function exploreOrders({ seed, numRuns, maxSteps }) {
  test.each(Object.keys(MIXES))('whatever the order of %s, the promises hold', async (mix) => {
    const receiver = await startReceiver();
    const holds = (scenario) => runScenario(scenario, receiver, checkPromises);
    await fc.assert(fc.asyncProperty(scenarios(MIXES[mix], maxSteps), holds), { seed, numRuns });
  });
}
