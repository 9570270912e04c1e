import { earliest, latest } from '../../shared/lib/time.ts';
import type { Age } from './describe-times.ts';
import type { Described, DescribedContainer, DescribedState } from './parse-describe.ts';
import type { EventRow } from './parse-events.ts';

/** `kubectl describe` dates its containers, but gives its Events only ages. */

export interface DatedEvent extends EventRow {
  firstAt: number;
  at: number;
}

const MAX_ENDS = 32;

type Moment = number | undefined;

export const earliestOf = (times: Moment[]): Moment => times.reduce((a, b) => earliest(a, b), undefined);
export const latestOf = (times: Moment[]): Moment => times.reduce((a, b) => latest(a, b), undefined);

export const runsOf = ({ state, lastState }: DescribedContainer): DescribedState[] =>
  [state, lastState].filter((run) => run !== undefined);

const after = (time: Moment, age: Age | undefined) => time && age && time + age.ms;

/** When kubectl printed the text, where an Event's age and a date tell of the same thing. */
export function printedAt({ startedAt, containers, events }: Described): Moment {
  const scheduled = events.findLast(({ reason }) => reason === 'Scheduled');
  const [only] = containers;
  // The kubelet drops repeated Events, so only a full count ends with the latest start.
  const started = events.findLast(
    ({ reason, count }) =>
      reason === 'Started' &&
      containers.length === 1 &&
      count === Number(only?.fields.get('Restart Count')) + 1,
  );
  const matched = latest(
    after(startedAt, scheduled?.last),
    after(only?.state?.startedAt ?? only?.lastState?.startedAt, started?.last),
  );
  // Events last an hour, so those about a container that is down were printed soon after its end.
  const isDown = containers.some(
    ({ isInit, state, lastState }) =>
      state?.name !== 'Running' && (isInit ? lastState : (state?.finishedAt ?? lastState)),
  );
  if (matched === undefined && !(isDown && events.length > 0)) return undefined;
  return latestOf([
    matched,
    ...containers.flatMap(runsOf).map((run) => run.finishedAt ?? run.startedAt),
    ...events.map(({ component, first }) => (component === 'kubelet' ? after(startedAt, first) : undefined)),
  ]);
}

export function dateEvents(
  { startedAt, containers, events }: Pick<Described, 'startedAt' | 'containers' | 'events'>,
  now: number,
): DatedEvent[] {
  const ends = containers
    .flatMap(runsOf)
    .flatMap(({ finishedAt }) => finishedAt ?? [])
    .sort((a, b) => b - a)
    .slice(0, MAX_ENDS);
  // Rounding must not move an Event past the end that it may have caused.
  const dateOf = ({ ms, unit }: Age) =>
    ends.find((end) => end <= now - ms && end > now - ms - unit) ?? now - ms;
  // kubectl lists the Events whose age is `<unknown>` first.
  const oldest = earliestOf([startedAt, ...events.map(({ first }) => first && dateOf(first))]) ?? now;
  return events.map((row) => {
    const at = row.last ? dateOf(row.last) : oldest;
    return { ...row, at, firstAt: row.first ? dateOf(row.first) : at };
  });
}
