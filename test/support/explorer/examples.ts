import { LONG_TTL, SHORT_HOLD } from './scenarios.ts';

const leased = (pool, ...steps) => ({
  processes: 1,
  ttl: LONG_TTL,
  pool: { maxLeasesPerPod: 2, protect: false, ...pool },
  steps: [{ do: 'lease', place: 2 }, ...steps].map((step) => ({ on: 0, opens: 100, ...step })),
  order: 1,
});
const reload = (change) => ({ do: 'reload', change });
const cordon = { do: 'cordon', place: 2, to: true };

/** Each begins with a lease on the pod in `ml`. */
const RECONCILING = {
  'holdDrains is added': leased({}, reload({ holdDrains: '1h' })),
  'holdDrains is added beside protect': leased({ protect: true }, reload({ holdDrains: '1h' })),
  'holdDrains is removed': leased({ holdDrains: '1h' }, reload({ holdDrains: undefined })),
  'holdDrains is shortened': leased(
    { holdDrains: '1h' },
    cordon,
    { do: 'wait', ms: 5000 },
    reload({ holdDrains: SHORT_HOLD }),
  ),
  'protect is added': leased({ holdDrains: '1h' }, reload({ protect: true })),
  'protect is removed': leased({ holdDrains: '1h', protect: true }, reload({ protect: false })),
  'the hold runs out beside protect': leased({ holdDrains: SHORT_HOLD, protect: true }, cordon),
  'the label is removed by hand': leased(
    { holdDrains: '1h' },
    { do: 'unlabel', place: 2 },
    { do: 'restart' },
    { do: 'lease', place: 2 },
  ),
  'the namespace is dropped': leased({ holdDrains: '1h', protect: true }, reload({ namespace: ['ci'] })),
  'the pod dies in a dropped namespace': leased({}, reload({ namespace: ['ci'] }), {
    do: 'die',
    place: 2,
    as: 'failed',
  }),
  'holdDrains is added once the namespace is dropped': leased(
    {},
    reload({ namespace: ['ci'] }),
    reload({ holdDrains: '1h' }),
  ),
  'the pool is renamed': leased({}, reload({ name: 'renamed' })),
};

const range = (count) => [...Array(count).keys()];
const scenario = (processes, order, ...steps) => ({
  ...leased({ maxLeasesPerPod: 1 }),
  processes,
  order,
  steps,
});

/** Scenarios that are played in every run, since chance might miss them. */
export const EXAMPLES = {
  'two processes are asked for the last slot': range(8).map((order) =>
    scenario(2, order, ...range(2).map((on) => ({ do: 'lease', on, place: 0, opens: 0 }))),
  ),
  'a stuck pod recovers at any step of its reap': range(16).map((opens) =>
    scenario(
      1,
      1,
      { do: 'die', place: 0, as: 'failed', opens: 100 },
      { do: 'replace', place: 0, as: 'stuck', opens: opens + 4 },
      { do: 'recover', opens: 0 },
    ),
  ),
  'a reload lists the pods at any step of a reap': range(16).map((opens) =>
    scenario(
      1,
      1,
      { do: 'die', place: 0, as: 'failed', opens: 100 },
      { do: 'replace', place: 0, as: 'stuck', opens: opens + 8 },
      { ...reload({ logTail: 10 }), on: 0, opens: 0 },
    ),
  ),
  'a dead pod leaves its pool, and comes back': [
    scenario(
      1,
      395990146,
      { do: 'die', place: 2, as: 'failed', opens: 12 },
      ...[['ci'], ['ci', 'ml']].map((namespace) => ({ ...reload({ namespace }), on: 0, opens: 100 })),
    ),
  ],
  'a log is saved across the renaming of its pool': [
    {
      ...scenario(
        2,
        1266850274,
        { do: 'lease', on: 0, opens: 3 },
        { do: 'die', place: 0, as: 'evicted', opens: 100 },
        { do: 'cordon', place: 0, to: true, opens: 100 },
        { ...reload({ name: 'renamed' }), on: 1, opens: 100 },
        { do: 'die', place: 2, as: 'failed', opens: 5 },
        { do: 'die', place: 0, as: 'failed', opens: 1 },
        { do: 'release', on: 0, lease: 0, opens: 4 },
        { ...reload({}), on: 0, opens: 12 },
        { ...reload({ logTail: 10 }), on: 0, opens: 100 },
      ),
      ttl: '12s',
      pool: { maxLeasesPerPod: 1, holdDrains: '1h', protect: false },
    },
  ],
  'a pool is renamed while the first lease on a pod is being stored': [
    {
      ...scenario(
        1,
        1266850274,
        { do: 'lease', on: 0, opens: 100 },
        { do: 'die', place: 0, as: 'failed', opens: 1 },
        { do: 'lease', on: 0, opens: 12 },
        { ...reload({ name: 'renamed' }), on: 0, opens: 100 },
      ),
      pool: { maxLeasesPerPod: 1, holdDrains: '1h', protect: false },
    },
  ],
  ...Object.fromEntries(Object.entries(RECONCILING).map(([name, one]) => [name, [one]])),
};
