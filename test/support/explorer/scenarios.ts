import fc from 'fast-check';
import { PLACES } from './pods.ts';

/** It has run out by the end of every run, and the long one never has. */
export const SHORT_HOLD = '3s';

/** A short lease is looked at whenever it would expire, which mends much by chance. A long one is left alone. */
export const LONG_TTL = '1h';

const place = fc.nat(PLACES.length - 1);
/** Chooses among the processes, the leases or the observations that there are by then. */
const any = fc.nat(11);
const holdDrains = fc.constantFrom('1h', undefined, SHORT_HOLD);

const actionOf = (name, fields = {}) =>
  fc.record({ do: fc.constant(name), ...fields }, { noNullPrototype: true });

const changes = [
  { logTail: fc.constantFrom(10, 20) },

  { holdDrains },
  { protect: fc.boolean() },
  { name: fc.constantFrom('renamed', 'runners') },
  { namespace: fc.constantFrom(['ci'], ['ci', 'ml']) },
];

const ACTIONS = {
  lease: actionOf('lease', {
    on: any,
    place: fc.option(place, { nil: undefined, freq: 3 }),
    waits: fc.boolean(),
  }),
  renew: actionOf('renew', { on: any, lease: any }),
  release: actionOf('release', { on: any, lease: any }),
  die: actionOf('die', { place, as: fc.constantFrom('failed', 'evicted') }),
  replace: actionOf('replace', { place, as: fc.constantFrom('stuck', 'ready') }),
  recover: actionOf('recover'),
  keep: actionOf('keep', { place }),
  unlabel: actionOf('unlabel', { place }),
  cordon: actionOf('cordon', { place, to: fc.constantFrom(true, true, false) }),
  repeat: actionOf('repeat', { on: any, back: any }),
  wait: actionOf('wait', { ms: fc.constantFrom(200, 1000, 5000, 11_000) }),
  reload: actionOf('reload', {
    on: any,
    change: fc.oneof(...changes.map((change) => fc.record(change, { noNullPrototype: true }))),
  }),
  restart: actionOf('restart', { on: any, crash: fc.boolean() }),
};

/** How often each action comes. Few kinds at a time meet each other more often than all kinds at once. */
export const MIXES = {
  leases: { lease: 8, renew: 2, release: 3, wait: 2, cordon: 1, restart: 1 },
  deaths: { die: 3, replace: 4, recover: 4, keep: 2, repeat: 2, wait: 1, cordon: 1, restart: 1 },
  reloads: {
    reload: 5,
    lease: 5,
    release: 1,
    die: 2,
    cordon: 2,
    wait: 1,
    restart: 1,
    unlabel: 1,
  },
  everything: Object.fromEntries(Object.keys(ACTIONS).map((name) => [name, name === 'lease' ? 3 : 1])),
};

/** After each action `opens` gates are opened, and the rest stay shut through the next. `order` seeds their ranks. */
export const scenarios = (mix, maxLength) =>
  fc.record(
    {
      processes: fc.constantFrom(1, 2, 2),
      ttl: fc.constantFrom('12s', LONG_TTL),
      pool: fc.record(
        { maxLeasesPerPod: fc.constantFrom(1, 2), holdDrains, protect: fc.boolean() },
        { noNullPrototype: true },
      ),
      steps: fc.array(
        fc
          .tuple(
            fc.oneof(...Object.entries(mix).map(([name, weight]) => ({ arbitrary: ACTIONS[name], weight }))),
            fc.constantFrom(100, 0, 1, 2, 3, 4, 5, 6, 8, 12),
          )
          .map(([action, opens]) => ({ ...action, opens })),
        { maxLength, size: 'max' },
      ),
      order: fc.noShrink(fc.nat()),
    },
    { noNullPrototype: true },
  );
