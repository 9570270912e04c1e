import { useMemo } from 'preact/hooks';
import type { Tile } from '../../shared/contract.ts';
import { oneLine } from '../../shared/lib/text.ts';
import { moveInGrid, moveTabStop } from '../grid-focus.ts';
import { href, podHref } from '../route.ts';
import { GLYPHS, Glyph, WORK } from './badges.tsx';
import { fullName } from './pod-row.tsx';

const MAX_NAMED = 24;
const MAX_LARGE = 600;

const joined = (...parts: (string | false | null | undefined)[]) =>
  oneLine(parts.filter(Boolean).join(' · '));

function standing({ team, work = 'none', state, cause, atRisk }: Tile): string {
  const [words] = WORK[work];
  return joined(state !== words && state, words, cause, atRisk && 'at risk', team && `team ${team}`);
}

const PodTile = ({ pod, named }: { pod: Tile; named: boolean }) => (
  <a
    class={named ? 'tile named' : 'tile square'}
    href={pod.cause === 'not-created' ? href('', { cause: pod.cause, name: fullName(pod) }) : podHref(pod)}
    tabIndex={-1}
    aria-label={joined(pod.job, fullName(pod), standing(pod), pod.node && `on ${pod.node}`)}
    data-state={pod.state}
    data-risk={pod.atRisk || undefined}
  >
    {named ? (
      <>
        <Glyph state={pod.state} />
        <b>{oneLine(pod.job ?? pod.name)}</b>
        <small>{standing(pod)}</small>
      </>
    ) : (
      GLYPHS[pod.state]
    )}
  </a>
);

/** One tile for each pod. Where there is room a few are shown by name, and more as ever smaller squares. */
export function Grid({ pool, tiles, roomy }: { pool: string; tiles: Tile[]; roomy: boolean }) {
  const size = roomy && tiles.length <= MAX_NAMED ? 'named' : tiles.length <= MAX_LARGE ? 'large' : 'small';
  // Thousands of tiles are compared again only when the answer changes.
  const drawn = useMemo(
    () => tiles.map((pod) => <PodTile key={pod.uid} pod={pod} named={size === 'named'} />),
    [tiles, size],
  );
  return (
    <div class="grid-frame">
      <nav
        class="grid"
        data-size={size}
        aria-label={`Pods of ${pool}; arrow keys move`}
        onKeyDown={moveInGrid}
        onFocusIn={moveTabStop}
      >
        {drawn}
      </nav>
    </div>
  );
}
