import type { ReportKey, ReportRow, Verdict } from '../contract.ts';
import { NO_KEY, REPORT_KEYS } from '../contract.ts';
import type { SlotsRecord } from '../domain/records/lease.ts';
import type { PodWrite } from '../domain/records/pod.ts';
import type { Counted, Death, Finish } from '../domain/report/ending.ts';
import { countedFor, finishOf } from '../domain/report/ending.ts';
import type { HourRecord, Total } from '../domain/report/totals.ts';
import { addTotal, rowsOf, totalOf, totalsOf } from '../domain/report/totals.ts';
import { chunks, forEachLimited } from '../lib/concurrency.ts';
import { isSameJson } from '../lib/json.ts';
import { DAY, HOUR, hourOf, iso, MINUTE } from '../lib/time.ts';
import type { Store } from '../store/store.ts';
import type { Deps } from './deps.ts';
import { outdate, reportKeptFor } from './hours.ts';
import { editSlots } from './leases.ts';
import { addUpSpans } from './sizing.ts';

/** Records each end of work once, keeps the hours' totals, and reads reports from them. */

const expiryOf = ({ config }: Deps, time: number) => time + reportKeptFor(config);

export async function writeEnding(deps: Deps, { before, after, isRetry }: PodWrite): Promise<void> {
  const counted = countedFor(after);
  if (after.verdict.pool !== null && (isRetry || !isSameJson(before ? countedFor(before) : {}, counted)))
    await storeEnding(deps, after.ended?.ofLeases?.id ?? after.facts.uid, counted);
}

export async function storeEnding(deps: Deps, id: string, counted: Counted): Promise<void> {
  const timeOf = ({ death, finish }: Counted = {}) => (death ?? finish)?.at;
  await deps.store.endings.update(id, async (stored) => {
    if (isSameJson(stored?.death, counted.death) && isSameJson(stored?.finish, counted.finish))
      return undefined;
    for (const at of new Set([timeOf(stored), timeOf(counted)]))
      if (at !== undefined) await outdate(deps, hourOf(at));
    return { ...counted, expiresAt: expiryOf(deps, hourOf(timeOf(counted) ?? deps.clock.now()) + HOUR) };
  });
}

/** Each lease that was released is a job that finished. Returns when the pod's slots are next due. */
export async function countReleases(
  deps: Deps,
  verdict: Verdict,
  released: NonNullable<SlotsRecord['released']>,
): Promise<number | undefined> {
  for (const [hour, jobs] of Object.entries(released.byHour)) {
    const at = Math.min(deps.clock.now(), Number(hour) + HOUR - 1);
    const id = `${verdict.uid}.released.${hour}`;
    if (verdict.pool !== null && (await deps.store.endings.get(id))?.finish?.jobs !== jobs)
      await storeEnding(deps, id, { finish: { ...finishOf(verdict, at), cause: 'completed', jobs } });
  }
  const slots = await editSlots(deps, verdict.uid, (latest) =>
    isSameJson(latest.released, released) ? { released: { byHour: released.byHour } } : undefined,
  );
  return slots?.dueAt;
}

async function* endingsBetween(
  { endings }: Store,
  since: number,
  before: number,
): AsyncGenerator<Death | Finish> {
  for (const query of [endings.deaths(since, before), endings.finishes(since, before)])
    for await (const { value } of query.scan()) yield value;
}

/** The totals are worked out afresh from the deaths, so a repeat, a correction or a recovery cannot add up wrongly. */
export async function addUpHour(deps: Deps, id: string, hour: HourRecord): Promise<void> {
  const [{ store }, { expiresAt }] = [deps, hour];
  await addUpSpans(deps, id, hour);
  const endings: (Death | Finish)[] = [];
  for await (const each of endingsBetween(store, Number(id), Number(id) + HOUR))
    endings.push({ ...each, labels: {} });
  await Promise.all(
    REPORT_KEYS.map((by) =>
      store.totals.update(`${id}-${by}`, () => ({ totals: totalsOf(endings, by), expiresAt })),
    ),
  );
}

export interface ReportQuery {
  by: ReportKey;
  since: number;
  /** The start of an hour. */
  before?: number;
  team?: string;
  includes(namespace: string, pool: string): boolean;
}

type Reader = Pick<Deps, 'store' | 'clock'>;

async function forEachTotal(
  { store, clock }: Reader,
  { by, since, before, team, includes }: ReportQuery,
  take: (total: Total, hour: number) => void,
): Promise<void> {
  const hours: string[] = [];
  const end = before ?? clock.now() + MINUTE;
  for (let hour = hourOf(since); hour < end; hour += HOUR) hours.push(String(hour));
  const known = [...(await store.hours.getEach(hours))].filter(([, record]) => record);
  const unread = new Set(known.map(([hour]) => Number(hour)));
  const whole = known.flatMap(([hour, record]) =>
    record?.dueAt === undefined && Number(hour) >= since ? Number(hour) : [],
  );
  const add = (total: Total, itsTeam: string | null | undefined, hour: number) =>
    includes(total[0], total[1]) && (!team || team === (itsTeam ?? NO_KEY)) && take(total, hour);

  await forEachLimited(chunks(whole, 24), 4, async (some) => {
    const stored = await store.totals.getEach(some.map((hour) => `${hour}-${by}`));
    for (const hour of some) {
      const totals = stored.get(`${hour}-${by}`)?.totals ?? [];
      if (team && totals.some((total) => total[11] === undefined)) continue;
      unread.delete(hour);
      for (const total of totals) add(total, total[11], hour);
    }
  });
  await forEachLimited([...unread], 4, async (hour) => {
    for await (const each of endingsBetween(store, Math.max(since, hour), hour + HOUR))
      add(totalOf(each, by), each.team, hour);
  });
}

/** The rows, and the sum of all rows for each step of time in which anything ended, oldest first. */
export async function readReportOverTime(deps: Reader, query: ReportQuery, stepMs: number) {
  const [sums, steps] = [new Map<string | null, Total>(), new Map<number, Total>()];
  await forEachTotal(deps, query, (total, hour) => {
    addTotal(sums, total[2], total);
    addTotal(steps, hour - (hour % stepMs), total);
  });
  return {
    rows: rowsOf(sums.values()),
    steps: [...steps]
      .sort(([a], [b]) => a - b)
      .flatMap(([at, total]) => rowsOf([total]).map(({ key, ...sum }) => ({ at: iso(at), ...sum }))),
  };
}

export const readReport = async (deps: Reader, query: ReportQuery): Promise<ReportRow[]> =>
  (await readReportOverTime(deps, query, DAY)).rows;
