import type { TimelineEntry } from '../../shared/contract.ts';
import { CauseBadge, StateBadge } from '../parts/badges.tsx';
import { Panel } from '../parts/layout.tsx';
import { localTime, sentence } from '../parts/text.ts';

/** One step for each state. What else happened in that state, such as a reap, is told under it. */
function stepsOf(history: TimelineEntry[]): [TimelineEntry, ...TimelineEntry[]][] {
  const steps: ReturnType<typeof stepsOf> = [];
  for (const entry of history) {
    const last = steps.at(-1);
    if (last?.[0].state === entry.state) last.push(entry);
    else steps.push([entry]);
  }
  return steps;
}

export const Timeline = ({ history }: { history: TimelineEntry[] }) => (
  <Panel title="Timeline" aside="oldest first">
    <ol class="timeline">
      {stepsOf(history).map(([first, ...later], index) => (
        <li key={index}>
          <div class="lead">
            <StateBadge state={first.state} />
            <CauseBadge kind={(later.at(-1) ?? first).cause?.kind} />
            <time class="trail" dateTime={first.at}>
              {localTime(first.at)}
            </time>
          </div>
          <p>{sentence(first.summary)}</p>
          {later.map(({ at, summary }, place) => (
            <p key={place}>
              {sentence(summary)}{' '}
              <time class="trail" dateTime={at}>
                {localTime(at)}
              </time>
            </p>
          ))}
        </li>
      ))}
    </ol>
  </Panel>
);
