import { plural } from '../../shared/lib/text.ts';
import { formatDuration, SECOND } from '../../shared/lib/time.ts';
import { api, period } from '../api.ts';
import { Facts, Note, Panel } from '../parts/layout.tsx';
import { Loaded } from '../parts/loaded.tsx';
import { localTime, number } from '../parts/text.ts';

const WEEK = '7d';
const span = (seconds: number) => formatDuration(seconds * SECOND);

/** Whether a pool has been large enough. */
export const Sizing = ({ pool }: { pool: string }) => (
  <Panel title="Is it large enough?" aside={`last ${period(WEEK)}`}>
    <Loaded feed={api.sizing(pool, WEEK)}>
      {({ pools: [sizing] }) => {
        if (!sizing?.peakAt) return <Note>It has had no work.</Note>;
        const { peak, peakAt, peakPods, started, waited, unserved, waitSeconds: wait } = sizing;
        return (
          <Facts
            of={{
              'Peak demand': `${number(peak)} at once on ${localTime(peakAt)}, which takes ${plural(peakPods, 'pod')}`,
              Started: number(started),
              'Had to wait': `${number(waited)}${unserved > 0 ? `, of which ${number(unserved)} never got a pod` : ''}`,
              'Time in line':
                wait && `median ${span(wait.median)}, p95 ${span(wait.p95)}, longest ${span(wait.longest)}`,
            }}
          />
        );
      }}
    </Loaded>
  </Panel>
);
