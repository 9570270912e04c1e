import { embeddedBackend } from '../../shared/adapters/embedded/backend.ts';
import { createLog } from '../../shared/adapters/json-log.ts';
import { addressFrom } from '../../shared/adapters/postgres/address.ts';
import { postgresBackend } from '../../shared/adapters/postgres/backend.ts';
import { REPORT_KEYS } from '../../shared/contract.ts';
import type { Death } from '../../shared/domain/report/ending.ts';
import { totalsOf } from '../../shared/domain/report/totals.ts';
import { DAY, HOUR, hourOf, MINUTE } from '../../shared/lib/time.ts';
import { systemClock } from '../../shared/ports/clock.ts';
import { readReport } from '../../shared/services/report.ts';
import { openStore, type Store } from '../../shared/store/store.ts';
import { Meter } from '../aws/meter.ts';
import { meteredTable } from '../aws/metered-table.ts';
import { type Figure, type Result, show } from '../result.ts';
import { startPostgres } from '../support/borrowed.mjs';
import { median, range, sum, timed, times } from '../support/measure.ts';
import type { Run } from '../support/run.ts';

const HOURS = 7 * 24;
/** One in ten of a million lifetimes. The others leave nothing that a report reads. */
const DEATHS_AN_HOUR = Math.ceil(100_000 / HOURS);
const CAUSES = ['exit-error', 'oom-killed', 'evicted', 'preempted', 'node-lost'] as const;

/** Spread over 500 nodes, 20 teams and 200 projects. */
const deathsIn = (hour: number): Death[] =>
  range(DEATHS_AN_HOUR).map((i) => ({
    uid: `${hour}-${i}`,
    at: hour + Math.floor((i * HOUR) / DEATHS_AN_HOUR),
    ms: 10 * MINUTE,
    namespace: `team-${i % 20}`,
    team: `team-${i % 20}`,
    project: `project-${i % 200}`,
    node: `node-${(i + hour / HOUR) % 500}`,
    labels: { app: 'runner' },
    pool: 'runners',
    cause: CAUSES[i % CAUSES.length] ?? 'unknown',
    retryable: i % CAUSES.length > 1,
    cpu: 2,
    gpu: 0,
  }));

/** The last two hours have not been added up yet, and the first is cut by `since`, so these three are read death by death. */
async function fill(store: Store, since: number): Promise<void> {
  const expiresAt = Date.now() + DAY;
  for (const index of range(HOURS)) {
    const hour = hourOf(since) + index * HOUR;
    const deaths = deathsIn(hour);
    const isOpen = index >= HOURS - 2;
    await store.hours.update(String(hour), () => ({ expiresAt, dueAt: isOpen ? expiresAt : undefined }));
    if (isOpen || index === 0)
      await times(deaths.length, 16, (i) =>
        store.endings.update(`${hour}-${i}`, () => ({ death: deaths[i], expiresAt })),
      );
    else
      await Promise.all(
        REPORT_KEYS.map((by) =>
          store.totals.update(`${hour}-${by}`, () => ({ totals: totalsOf(deaths, by), expiresAt })),
        ),
      );
  }
}

async function measure(backend: string, store: Store): Promise<Figure> {
  const since = hourOf(Date.now()) - (HOURS - 1) * HOUR + 1;
  const clock = { ...systemClock, now: () => hourOf(since) + HOURS * HOUR };
  await fill(store, since);
  const medians: number[] = [];
  for (const by of REPORT_KEYS) {
    const samples: number[] = [];
    for (const _ of range(3))
      samples.push(
        await timed(async () => {
          const rows = await readReport({ store, clock }, { by, since, includes: () => true });
          const deaths = sum(rows.map((row) => row.deaths));
          if (deaths !== HOURS * DEATHS_AN_HOUR - 1) throw new Error(`the report has ${deaths} deaths`);
        }),
      );
    medians.push(median(samples));
  }
  return {
    what: `A week's report of a million lifetimes: ${backend}`,
    value: Math.max(...medians),
    unit: 'ms',
    target: { atMost: 1000 },
    detail: `by ${REPORT_KEYS.map((by, i) => `${by} ${show(medians[i] ?? 0)}`).join(', ')}`,
  };
}

export async function report(run: Run): Promise<Result> {
  const log = createLog(() => {});
  const server = await startPostgres({ durable: false });
  run.onEnd(server.stop);
  const embedded = embeddedBackend(run.folder(), systemClock, log);
  const postgres = await postgresBackend(
    addressFrom({ PODVIGIL_DATABASE_URL: server.url }),
    systemClock,
    log,
  );
  const dynamo = { table: (await meteredTable(run))(new Meter()), changes: embedded.changes };
  const figures: Figure[] = [];
  for (const [name, backend] of Object.entries({ embedded, postgres, dynalite: dynamo })) {
    run.onEnd(() => backend.table.close());
    figures.push(await measure(name, openStore(backend, 'default', systemClock)));
  }
  return { figures };
}
