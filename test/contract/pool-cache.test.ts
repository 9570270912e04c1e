import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { poolCaches } from '../../functions/api/pools/caches.ts';
import { PoolCache } from '../../functions/api/pools/pool-cache.ts';
import { awsBackend, awsNamesFrom } from '../../shared/adapters/aws/backend.ts';
import { newRecord } from '../../shared/domain/pod/derive.ts';
import { forEachLimited } from '../../shared/lib/concurrency.ts';
import { iso, MINUTE, SECOND } from '../../shared/lib/time.ts';
import { systemClock } from '../../shared/ports/clock.ts';
import { openStore } from '../../shared/store/store.ts';
import { createAwsStack } from '../support/aws-stand-ins.ts';

/** A pool too large to be read whole for each refresh, written by one process and read by another. */

const PODS = 1300;
const shared = {};
const clock = { ...systemClock, at: Date.now(), now: () => clock.at };
const numbers = (count, from = 0) => Array.from({ length: count }, (_, i) => from + i);
const names = (list) => list.map((i) => `runner-${i}`).sort();

/** `lateBy` dates the write that long ago, as if the index had taken so long to show it. */
function write(i, { pool = 'runners', state = 'ready', lateBy = 0, expiresAt } = {}) {
  const ref = { uid: `uid-${i}`, namespace: 'ci', name: `runner-${i}` };
  const verdict = { ...ref, pool, state, since: iso(clock.at), labels: {}, risk: null };
  const store = openStore(shared, 'c', { ...clock, now: () => clock.at - lateBy });
  return store.pods.update(ref.uid, () => ({ ...newRecord(ref), verdict, expiresAt }));
}
const writeAll = (list, how) => forEachLimited(list, 16, (i) => write(i, how));

async function reader() {
  let entriesRead = 0;
  const query = async (...args) => {
    const page = await shared.table.query(...args);
    entriesRead += page.items.length;
    return page;
  };
  const store = openStore({ ...shared, table: { query } }, 'c', clock);
  const cache = new PoolCache(store, 'runners');
  const after = async (ms) => {
    clock.at += ms;
    entriesRead = 0;
    const pods = [...(await cache.pods.read()).values()].map(({ pod }) => pod);
    const namesOf = (state) => pods.flatMap((pod) => (pod.state === state ? pod.name : [])).sort();
    return { ready: namesOf('ready'), failed: namesOf('failed'), entriesRead };
  };
  expect((await after(MINUTE)).ready).toEqual(names(numbers(PODS)));
  return after;
}

/** Puts the pool back for the next test. */
const restoreLater = (changed, added = []) =>
  onTestFinished(() => Promise.all([writeAll(changed), writeAll(added, { state: 'gone' })]));

beforeAll(async () => {
  Object.assign(shared, awsBackend(awsNamesFrom(await createAwsStack()), clock));
  await writeAll(numbers(PODS));
});
afterAll(() => shared.table.close());

test('a refresh brings every kind of change, and reads less than half of the pool', async () => {
  const after = await reader();
  // The repair pass begins at runner-0, far from all of these.
  restoreLater([995, 996, 997, 998, 999], [9000]);
  await write(996, { state: 'failed' });
  await write(997, { state: 'gone' });
  await write(995, { state: 'gone', expiresAt: clock.at + SECOND });
  await write(998, { pool: null });
  await write(999, { pool: 'other-runners', lateBy: 4 * SECOND });
  await write(9000);
  await write(9001, { pool: 'other-runners' });

  const { ready, failed, entriesRead } = await after(4 * SECOND);
  expect(ready).toEqual(names([...numbers(995), ...numbers(PODS - 1000, 1000), 9000]));
  expect(failed).toEqual(['runner-996']);
  expect(entriesRead).toBeLessThan(PODS / 2);
});

test('changes that the index showed too late for the feed are found within one pass', async () => {
  const after = await reader();
  restoreLater([998, 999], [9000]);
  await write(998, { state: 'failed', lateBy: MINUTE });
  await write(999, { state: 'gone', lateBy: MINUTE });
  await write(9000, { lateBy: MINUTE });

  expect((await after(4 * SECOND)).ready).toEqual(names(numbers(PODS)));
  await after(4 * SECOND);
  const { ready, failed } = await after(4 * SECOND);
  expect(ready).toEqual(names([...numbers(998), ...numbers(PODS - 1000, 1000), 9000]));
  expect(failed).toEqual(['runner-998']);
});

test('a reader that is seldom asked repairs more at a time', async () => {
  const after = await reader();
  restoreLater([999]);
  await write(999, { state: 'failed', lateBy: MINUTE });
  expect((await after(20 * SECOND)).failed).toEqual(['runner-999']);
});

test('a reader that was idle for long reads the pool itself', async () => {
  const after = await reader();
  restoreLater([999]);
  await write(999, { state: 'failed', lateBy: MINUTE });
  expect(await after(10 * MINUTE)).toMatchObject({ failed: ['runner-999'], entriesRead: PODS });
});

test("a flood in another pool hides no change of this one's, and is not read again", async () => {
  const after = await reader();
  restoreLater([999]);
  await writeAll(numbers(PODS + 1, 10_000), { pool: 'other-runners' });
  clock.at += SECOND;
  await write(999, { state: 'failed' });
  expect((await after(3.1 * SECOND)).failed).toEqual(['runner-999']);
  expect((await after(3.1 * SECOND)).entriesRead).toBe(PODS);
});

test('a write that changes nothing in the list leaves the feed as it is', async () => {
  const placeOf = async () => (await shared.table.get({ pk: 'c#pod#uid-5', sk: '-' })).indexes.changed;
  const before = await placeOf();
  clock.at += MINUTE;
  await write(5);
  expect(await placeOf()).toEqual(before);
  restoreLater([5]);
  await write(5, { state: 'failed' });
  expect(await placeOf()).not.toEqual(before);
});

test('a failed read of records reaches each caller, and no read is left without one', async () => {
  const table = { getMany: () => Promise.reject(new Error('closed')) };
  const store = openStore({ ...shared, table }, 'c', clock);
  const { recordsOf } = poolCaches({ store, clock, liveConfig: { subscribe() {} } });
  const pods = [{ uid: 'uid-1' }];
  // A rejection that nobody handles fails the run.
  expect(await recordsOf([])).toEqual([]);
  await Promise.all([recordsOf(pods), recordsOf(pods)].map((read) => expect(read).rejects.toThrow('closed')));
});
