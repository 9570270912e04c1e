import type { Tile } from '../../shared/contract.ts';
import { oneLine } from '../../shared/lib/text.ts';
import { h, type View } from '../dom.ts';
import { podHref } from '../route.ts';
import { GLYPHS, glyph } from './parts.ts';

const MAX_NAMED = 24;
const MAX_LARGE = 600;

const describe = ({ namespace, name, state, cause, node, atRisk }: Tile) =>
  oneLine(
    [`${namespace}/${name}: ${state}`, cause, atRisk && 'at risk', node && `on ${node}`]
      .filter(Boolean)
      .join(', '),
  );

const tile = (pod: Tile, named: boolean) =>
  h(
    'a',
    {
      key: pod.uid,
      class: named ? 'tile named' : 'tile square',
      href: podHref(pod),
      tabindex: -1,
      'aria-label': describe(pod),
      'data-state': pod.state,
      'data-risk': pod.atRisk,
    },
    named
      ? [
          glyph(pod.state),
          h('b', {}, oneLine(pod.name)),
          h('small', {}, [pod.state, pod.cause ?? (pod.atRisk && 'at risk')].filter(Boolean).join(' · ')),
        ]
      : GLYPHS[pod.state],
  );

/** A few pods are shown by name, and more as ever smaller squares. */
export function grid(pool: string, pods: Tile[]): View {
  const size = pods.length <= MAX_NAMED ? 'named' : pods.length <= MAX_LARGE ? 'large' : 'small';
  return h(
    'div',
    { class: 'grid-frame' },
    h(
      'div',
      { class: 'grid', 'data-size': size, role: 'group', 'aria-label': `Pods of ${pool}; arrow keys move` },
      pods.map((pod) => tile(pod, size === 'named')),
    ),
  );
}
