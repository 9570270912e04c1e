import type { ReportKey, ReportRow } from '../contract.ts';
import { REPORT_KEYS } from '../contract.ts';
import type { PodRecord, PodWrite } from '../domain/records/pod.ts';
import { isJudged } from '../domain/records/pod.ts';
import type { Death } from '../domain/report/death.ts';
import { deathOf, deathTimeOf, mayBeDeath } from '../domain/report/death.ts';
import type { HourRecord, Total } from '../domain/report/totals.ts';
import { addTotal, hourOf, rowsOf, totalOf, totalsOf } from '../domain/report/totals.ts';
import type { Config } from '../domain/settings/types.ts';
import { chunks, forEachLimited } from '../lib/concurrency.ts';
import { isSameJson } from '../lib/json.ts';
import { DAY, HOUR, MINUTE } from '../lib/time.ts';
import type { Deps } from './deps.ts';

/** Records each death once, keeps the hours' totals, and reads reports from them. */

/** An index lags, so totals wait this long after the last change that they are known to miss. */
const SETTLES_WITHIN = MINUTE;

/** A day more than the history, so that a week is whole on the morning after it. */
export const reportKeptFor = ({ historyFor }: Config): number => historyFor + DAY;

const expiryOf = ({ config }: Deps, time: number) => time + reportKeptFor(config);

/** The record with the time of its death, if its end is one. */
export async function withDeathTime(
  { store, clock }: Deps,
  old: PodRecord | undefined,
  record: PodRecord,
): Promise<PodRecord> {
  const { uid } = record.facts;
  // A pod that leaves its pool, such as one that is relabelled to be kept, has not come back to life.
  if (record.verdict?.pool === null) return record;
  const hasEnded = isJudged(record) && mayBeDeath(record.verdict);
  const isCorrected = old?.verdict?.cause?.kind !== record.verdict?.cause?.kind;
  const isNew = hasEnded && (!old?.verdict || !mayBeDeath(old.verdict) || isCorrected);
  const time = isNew ? deathTimeOf(record, await store.slots.get(uid), clock.now()) : undefined;
  // A pod that was lost while idle, and turns out to have been plainly deleted, has not died after all.
  const death = isNew ? time && (old?.death ?? time) : hasEnded ? old?.death : undefined;
  return { ...record, death };
}

export async function writeDeath(deps: Deps, write: PodWrite): Promise<void> {
  const [before, after] = [write.before && deathOf(write.before), deathOf(write.after)];
  if (write.after.verdict.pool !== null && (write.isRetry || !isSameJson(before, after)))
    await storeDeath(deps, write.after.facts.uid, after);
}

export async function storeDeath(deps: Deps, uid: string, after: Death | undefined): Promise<void> {
  const { store, clock } = deps;
  await store.deaths.update(uid, async (stored) => {
    if (isSameJson(stored?.death, after)) return undefined;
    for (const each of [stored?.death, after]) if (each) await outdate(deps, hourOf(each.at));
    return { death: after, expiresAt: expiryOf(deps, hourOf(after?.at ?? clock.now()) + HOUR) };
  });
}

async function outdate(deps: Deps, hour: number): Promise<void> {
  const now = deps.clock.now();
  const dueAt = Math.max(hour + HOUR, now) + 2 * SETTLES_WITHIN;
  await deps.store.hours.update(String(hour), (record) =>
    (record?.dueAt ?? 0) > now + SETTLES_WITHIN
      ? undefined
      : { dueAt, expiresAt: expiryOf(deps, hour + HOUR) },
  );
}

/** The totals are worked out afresh from the deaths, so a repeat, a correction or a recovery cannot add up wrongly. */
export async function addUpHour({ store }: Deps, id: string, { expiresAt }: HourRecord): Promise<void> {
  const deaths: Death[] = [];
  for await (const { value } of store.deaths.between(Number(id), Number(id) + HOUR).scan())
    deaths.push({ ...value, labels: {} });
  await Promise.all(
    REPORT_KEYS.map((by) =>
      store.totals.update(`${id}-${by}`, () => ({ totals: totalsOf(deaths, by), expiresAt })),
    ),
  );
}

export interface ReportQuery {
  by: ReportKey;
  since: number;
  /** The start of an hour. */
  before?: number;
  includes(namespace: string, pool: string): boolean;
}

export async function readReport(
  { store, clock }: Pick<Deps, 'store' | 'clock'>,
  { by, since, before, includes }: ReportQuery,
): Promise<ReportRow[]> {
  const hours: string[] = [];
  const end = before ?? clock.now() + MINUTE;
  for (let hour = hourOf(since); hour < end; hour += HOUR) hours.push(String(hour));
  const known = [...(await store.hours.getEach(hours))].filter(([, record]) => record);
  const isWhole = ([hour, record]: (typeof known)[number]) =>
    record?.dueAt === undefined && Number(hour) >= since;

  const sums = new Map<string | null, Total>();
  const add = (total: Total) => includes(total[0], total[1]) && addTotal(sums, total[2], total);
  await forEachLimited(chunks(known.filter(isWhole), 24), 4, async (some) => {
    for (const { totals } of await store.totals.getMany(some.map(([hour]) => `${hour}-${by}`)))
      totals.forEach(add);
  });
  await forEachLimited(
    known.filter((each) => !isWhole(each)),
    4,
    async ([hour]) => {
      for await (const { value } of store.deaths
        .between(Math.max(since, Number(hour)), Number(hour) + HOUR)
        .scan())
        add(totalOf(value, by));
    },
  );
  return rowsOf(sums.values());
}
