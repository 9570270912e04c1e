import type { PoolSummary } from '../../shared/contract.ts';
import { api, period } from '../api.ts';
import { Glyph, STATES_IN_ORDER } from '../parts/badges.tsx';
import { Count } from '../parts/figures.tsx';
import { Grid } from '../parts/grid.tsx';
import { Note } from '../parts/layout.tsx';
import { Loaded } from '../parts/loaded.tsx';
import { number } from '../parts/text.ts';
import { href } from '../route.ts';

export const PoolMatch = ({ pool: { namespace, selector } }: { pool: PoolSummary }) => (
  <code>{`${namespace === '*' ? '-A' : `-n ${[namespace].flat().join(',')}`}${selector ? ` -l ${selector}` : ''}`}</code>
);

/** A pool's grid, under a legend that counts its pods. */
export const PoolPods = ({
  pool,
  since,
  roomy = false,
}: {
  pool: PoolSummary;
  since?: string;
  roomy?: boolean;
}) => (
  <>
    <div class="legend">
      {STATES_IN_ORDER.filter((state) => pool.counts[state] > 0).map((state) => (
        <Count
          key={state}
          value={pool.counts[state]}
          orMore={state === 'gone' && pool.goneTruncated}
          href={href('', { pool: pool.name, state, since })}
          before={<Glyph state={state} />}
        >
          {state === 'gone' ? `gone in ${period(since)}` : state}
        </Count>
      ))}
    </div>
    <Loaded feed={api.tiles(pool)}>
      {({ tiles, truncated }) => (
        <>
          {tiles.length > 0 ? (
            <Grid pool={pool.name} tiles={tiles} roomy={roomy} />
          ) : (
            <Note>
              No pod matches <PoolMatch pool={pool} />.
            </Note>
          )}
          {truncated && <Note>Only {number(tiles.length)} pods are drawn, those in trouble first.</Note>}
        </>
      )}
    </Loaded>
  </>
);
